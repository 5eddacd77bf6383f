#include "rehearse/input/script_files.h"

#include <fmt/format.h>
#include <fnmatch.h>
#include <re2/re2.h>

#include <algorithm>

#include "base/errors.h"
#include "rehearse/input/limits.h"

namespace tunefork {
namespace {

bool only_reads(const Words& words) {
  static const RE2 reader(
      R"(echo|printf|cat|ls|test|\[+|[ef]?grep|head|tail|wc|stat|diff|cmp|\w+sum|realpath|readlink|dirname|basename|jq|source|\.|mkdir|chmod)");
  static const RE2 in_place("-[a-zA-Z]*i.*|--in-?place.*");
  static const RE2 preprocesses(R"(\baxolotl( |\.cli\.)preprocess\b)");
  if (words[0] == "sed" || words[0] == "yq")
    return std::ranges::none_of(words,
                                [](const std::string& word) { return RE2::FullMatch(word, in_place); });
  return RE2::FullMatch(words[0], reader) || RE2::PartialMatch(joined(words), preprocesses);
}

// The text may be a path, or have some in it, as --out=a.json and a line of Python do.
void add_paths_in(std::string_view text, int line, std::vector<WrittenPath>& paths) {
  static const RE2 path(R"(([^\s"'=,;:()<>]+))", RE2::Latin1);
  paths.push_back({text, line});
  for (std::string found; RE2::FindAndConsume(&text, path, &found);) paths.push_back({found, line});
}

void add_copies(const ShellCommand& command, std::vector<WrittenPath>& paths) {
  const fs::path target = command.words.back();
  if (why_unknown(target)) return;  // such as a run's own folder
  paths.push_back({target, command.line});
  for (std::size_t i = 1; i + 1 < command.words.size(); ++i)
    paths.push_back({target / fs::path(command.words[i]).filename(), command.line});
}

// Null if there is none.
const WrittenPath* writer_of(const fs::path& file, const Settings& settings) {
  const auto place = [](const fs::path& path) {
    std::error_code ignored;
    return fs::weakly_canonical(fs::absolute(path, ignored), ignored);
  };
  const auto is_it = [&](const WrittenPath& written) {
    const fs::path& path = written.path;
    if (path == file) return true;
    if (path.extension() != file.extension() ||
        fnmatch(path.filename().c_str(), file.filename().c_str(), 0) != 0)
      return false;
    const std::string parent = path.parent_path();
    if (why_unknown(parent) || parent.find_first_of("*$") != std::string::npos) return true;
    return std::ranges::any_of(settings.folders, [&](const fs::path& folder) {
      return place(folder / parent / file.filename()) == place(folder / file);
    });
  };
  const auto found = std::ranges::find_if(settings.written, is_it);
  return found != settings.written.end() ? &*found : nullptr;
}

bool sets_up_environment(const std::string& file) {
  static const RE2 usual(
      R"((^|/)((de)?activate(\.\w+)?|(conda|mamba|micromamba|modules|lmod|setvars|setup-env)\.sh|\.?(bashrc|zshrc|(bash_|z)?profile))$|^/(etc|usr)/|/profile\.d/|/init/(ba|z)?sh$|\.(cargo|local/bin)/env$)");
  return RE2::PartialMatch(file, usual);
}

// Found by their look alone. Nothing if the file sources others in turn.
std::optional<std::set<std::string>> variables_named_in(const std::string& text) {
  static const RE2 sources(R"((?m)^(?:[^#\n]*(?:[;&|]|then|else|do))?[ \t]*(?:source|\.)[ \t]+([^\n;&|#]+))",
                           RE2::Latin1);
  static const RE2 first_path(R"(^((?:\$\([^)]*\)|\S)+))", RE2::Latin1);
  static const RE2 assignment(R"(\b([A-Za-z_]\w*)(?:\[\w*\])?[+:]?=|\bunset +(\w+))", RE2::Latin1);
  std::string_view rest = text;
  for (std::string other; RE2::FindAndConsume(&rest, sources, &other);) {
    std::erase_if(other, [](char c) { return c == '"' || c == '\''; });
    std::string path;
    if (!RE2::PartialMatch(other, first_path, &path) || !sets_up_environment(path)) return std::nullopt;
  }
  std::set<std::string> names;
  rest = text;
  for (std::string set, unset; RE2::FindAndConsume(&rest, assignment, &set, &unset);)
    names.insert(set + unset);
  return names;
}

std::optional<std::set<std::string>> variables_set_by(const std::string& file, const Settings& settings) {
  // "$(dirname "$0")/common.sh" is beside the script.
  std::string path = file;
  RE2::Replace(&path, "^\x01[0-9a-f]*\x02/", "");
  const std::optional<fs::path> found = settings.find(path);
  if (!found || !fs::is_regular_file(*found) || writer_of(file, settings) != nullptr) return std::nullopt;
  return variables_named_in(read_input(*found));
}

}  // namespace

void note_paths(const ShellCommand& command, Settings& settings) {
  const Words& words = command.words;
  for (const std::string& output : command.outputs) settings.written.push_back({output, command.line});
  if (words[0] == "cd") {
    if (const auto folder = words.size() == 2 ? settings.find(words[1]) : std::nullopt)
      settings.folders.insert(settings.folders.begin(), *folder);
  } else if (RE2::FullMatch(words[0], "cp|scp|rsync|ln")) {
    add_copies(command, settings.written);
  } else if (!only_reads(words)) {
    for (const std::string& word : words) add_paths_in(word, command.line, settings.written);
    add_paths_in(command.document, command.line, settings.written);
  }
}

void require_unwritten(const fs::path& config, const Settings& settings) {
  if (const WrittenPath* writer = writer_of(config, settings))
    throw CannotJudge(fmt::format(
        "line {} of the script may write {}, so what that config holds when the job starts is not known. Run "
        "the script's earlier commands yourself, and give its training command after --",
        writer->line, shown(config)));
}

SourcedVariables sourced_variables(Settings& settings) {
  constexpr int most_files = 32;  // that are looked into
  return [&settings, so_far = settings, noted = std::size_t{0}, files = 0](
             const std::string& file,
             const std::vector<ShellCommand>& earlier) mutable -> std::optional<std::set<std::string>> {
    if (sets_up_environment(file)) return std::set<std::string>();
    settings.remark("source " + shown(file), Standing::not_tested,
                    "it is not followed, so the variables that it may set are unknown");
    for (; noted < earlier.size(); ++noted) note_paths(earlier[noted], so_far);
    return ++files > most_files ? std::nullopt : variables_set_by(file, so_far);
  };
}

}  // namespace tunefork
