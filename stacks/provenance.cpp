#include "stacks/provenance.h"

#include <fmt/ranges.h>
#include <re2/re2.h>

#include <algorithm>

#include "base/errors.h"

namespace tunefork {
namespace {

std::string place_of(const Line& line) {
  return line.file.empty() ? "the pins" : line.file.string() + line.where;
}

std::string pin_in(const Line& line) { return package_of(line.text) + versions_in(line.text); }

// "peft==0.15.2 (base.txt:3)", or for a line of `stack` itself, "peft==0.15.2 (line 3)".
std::string cited(const Line& line, const fs::path& stack) {
  std::string place = line.where;
  if (line.file != stack) place.insert(0, line.file.lexically_proximate(stack.parent_path()).string());
  // The marker of a chosen extra has become one that always holds.
  if (!RE2::FullMatch(marker_in(line.text), R"((\(*python_version >= '3'\)*)?)")) place += ", under a marker";
  RE2::Replace(&place, "^:", "line ");
  RE2::Replace(&place, "^, ", "");
  return pin_in(line) + (place.empty() ? "" : " (" + place + ")");
}

bool is_companion(const std::string& library) {
  return library == "torch" || library == "transformers" || library == "accelerate";
}

bool is_from_conda(const Resolution& resolution, const std::string& library) {
  return RE2::PartialMatch(resolution.conda_plan,
                           fmt::format("(?m)^{}=", library == "torch" ? "pytorch" : library));
}

// The lines that decide a library's version. An override stands for all that the file says elsewhere.
Lines lines_on(const std::string& library, const Recipe& recipe, const Resolution& resolution) {
  const auto about = [&](Lines lines) {
    std::erase_if(lines, [&](const Line& line) { return package_of(line.text) != library; });
    return lines;
  };
  Lines lines = about(recipe.read.wanted);
  // As in conda, the pip section replaces a conda package. Only conda's torch stays.
  if (library == "torch" ||
      std::ranges::all_of(lines, [](const Line& line) { return versions_in(line.text).empty(); }))
    std::ranges::copy(about(recipe.conda_lines), std::back_inserter(lines));
  if (!resolution.all.contains(library)) return lines;
  const Lines overrides = about(recipe.read.overrides);
  if (!overrides.empty()) std::erase_if(lines, [](const Line& line) { return !line.file.empty(); });
  std::ranges::copy(overrides, std::back_inserter(lines));
  std::ranges::copy(about(recipe.read.constraints), std::back_inserter(lines));
  return lines;
}

// As a requirement that the installed package can meet: a device's build may be another one here, and conda
// calls some releases of torch 2.4.0.post101.
std::string as_installed(const Line& line) {
  std::string pin = pin_in(line);
  if (package_of(pin) == "torch") {
    RE2::GlobalReplace(&pin, R"(\+[\w.]+)", "");
    RE2::GlobalReplace(&pin, R"(===?(\d+\.\d+\.\d+)(,|$))", R"(==\1.*\2)");
    RE2::GlobalReplace(&pin, R"(===?(\d+\.\d+)(,|$))", R"(==\1.0.*\2)");
    RE2::GlobalReplace(&pin, R"((<=[\d.]+)(,|$))", R"(\1.post9999\2)");
  }
  return marker_in(line.text).empty() ? pin : pin + " ; " + marker_in(line.text);
}

std::string installed_version(const fs::path& prefix, const std::string& library) {
  std::string version;
  RE2::PartialMatch(run_uv({"list", "--format", "freeze", "--python", prefix}).output,
                    fmt::format(R"((?im)^{}==(\S+))", library), &version);
  return version;
}

// The line that uv means by "at position 40", "at line 3" or ":3:1".
const Line* line_at(const Lines& lines, const std::string& position, const std::string& number) {
  if (!number.empty()) {
    const std::size_t index = std::stoul(number) - 1;
    return index < lines.size() ? &lines[index] : nullptr;
  }
  std::size_t end = 0;
  for (const Line& line : lines) {
    end += line.text.size() + 1;
    if (!position.empty() && std::stoul(position) < end) return &line;
  }
  return nullptr;
}

struct Renamed {
  std::string message;
  bool names_a_line = false;
};

Renamed with_sources_named(const Recipe& recipe, const std::string& message) {
  const RE2 copy(fmt::format(
      R"(`?(?:[^\s`]*/)?{}/([\w./-]*\w)`?(?: at position (\d{{1,9}})| at line (\d{{1,9}})|:(\d{{1,9}}):\d+)?)",
      RE2::QuoteMeta(recipe.folder.filename().string())));
  Renamed renamed{message};
  std::array<absl::string_view, 5> found;
  for (std::string& text = renamed.message;
       copy.Match(text, 0, text.size(), RE2::UNANCHORED, found.data(), found.size());) {
    const auto lines = recipe.written.find(std::string(found[1]));
    const Line* line = lines == recipe.written.end() ? nullptr
                                                     : line_at(lines->second, std::string(found[2]),
                                                               std::string(found[3]).append(found[4]));
    renamed.names_a_line = renamed.names_a_line || line != nullptr;
    text.replace(found[0].data() - text.data(), found[0].size(),
                 place_of(line != nullptr ? *line : Line{.file = recipe.source}));
  }
  return renamed;
}

}  // namespace

std::vector<std::string> account_of(const StackRequest& request, const Recipe& recipe,
                                    const Resolution& resolution) {
  const std::string file = request.path.filename();
  std::vector<std::string> pins;
  std::vector<std::string> notes;
  std::vector<std::string> added;
  bool decides_any = false;
  for (const std::string library : libraries_under_test) {
    const bool needed = resolution.needed.contains(library) || is_from_conda(resolution, library);
    const bool named = resolution.wanted.contains(library) || is_from_conda(resolution, library);
    bool limited = false;
    for (const Line& line : lines_on(library, recipe, resolution)) {
      if (line.file.empty()) continue;
      if (named || marker_in(line.text).empty()) {
        pins.push_back(cited(line, request.path));
        limited = true;
      } else {
        notes.push_back(
            fmt::format("{} is not applied, because its marker does not hold on Linux with "
                        "Python {}: {}.",
                        cited(line, request.path), resolution.python, marker_in(line.text)));
      }
    }
    decides_any = decides_any || needed || limited;
    if (!limited && needed) {
      const std::string version =
          resolution.needed.contains(library) ? resolution.needed.at(library).version : "";
      pins.push_back(fmt::format("{}{} (as a dependency)", library, version.empty() ? "" : " " + version));
    }
    if (!limited && !needed && is_companion(library)) added.push_back(library);
  }
  if (!recipe.read.choice.empty()) notes.insert(notes.begin(), recipe.read.choice);
  if (!decides_any) {
    throw BadInput(
        fmt::format("{} asks for none of {}, and for nothing that needs one, so only their newest "
                    "releases would be tested. Give the file that pins them. {}",
                    request.path.string(), fmt::join(libraries_under_test, ", "), fmt::join(notes, " ")));
  }
  // Such as that of a trainer which pins transformers itself.
  if (recipe.read.leaves_pins && std::ranges::count(added, "transformers") > 0) {
    throw BadInput(
        fmt::format("{0} does not ask for transformers, unless through a pin of an extra or a group. {1} "
                    "For none of them, write '{0}[]'",
                    request.path.string(), recipe.read.choice));
  }
  notes.insert(notes.begin(), fmt::format("Read from {}: {}.", file, fmt::join(pins, ", ")));
  if (!added.empty())
    notes.push_back(fmt::format("{} does not ask for {}, so tunefork chose the version.", file,
                                fmt::join(added, " or ")));
  return notes + recipe.notes;
}

void require_pins_installed(const Recipe& recipe, const Resolution& resolution, const fs::path& prefix,
                            const std::vector<std::string>& left_out) {
  const fs::path file = recipe.folder / "pin.txt";
  for (const std::string library : libraries_under_test) {
    for (const Line& line : lines_on(library, recipe, resolution)) {
      if (versions_in(line.text).starts_with('@')) continue;
      write_file(file, as_installed(line));
      if (has_installed(prefix, file)) continue;
      const std::string version = installed_version(prefix, library);
      if (version.empty() && std::ranges::count(left_out, library) > 0) continue;
      throw CannotJudge(fmt::format(
          "{} is asked for in {}, but {} was installed, so the results would be about another stack. Look "
          "for a second pin of it, such as one for conda and one for pip, or for an override in uv's "
          "settings",
          pin_in(line), place_of(line),
          version.empty() ? "no " + library : fmt::format("{} {}", library, version)));
    }
  }
}

void rethrow_naming_sources(const Recipe& recipe) {
  try {
    throw;
  } catch (const BadInput& error) {
    throw BadInput(with_sources_named(recipe, error.what()).message);
  } catch (const CannotJudge& error) {
    const auto [message, names_a_line] = with_sources_named(recipe, error.what());
    if (names_a_line) throw BadInput(message);
    const bool may_be_the_choice =
        !recipe.read.choice.empty() && message.find("No solution") != std::string::npos;
    throw CannotJudge(may_be_the_choice ? message + "\n" + recipe.read.choice : message);
  }
}

}  // namespace tunefork
