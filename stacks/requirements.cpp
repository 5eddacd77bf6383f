#include "stacks/requirements.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <sstream>

#include "base/errors.h"
#include "base/text.h"
#include "stacks/request.h"

namespace tunefork {
namespace {

bool is_there(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

class Flattening {
 public:
  explicit Flattening(const fs::path& file) : folder_(fs::absolute(file).parent_path()) {}

  void add(std::string text, const fs::path& file, bool constraining) {
    const fs::path real = fs::weakly_canonical(file);
    if (std::ranges::count(open_, real) > 0) throw BadInput(fmt::format("{} includes itself", file.string()));
    open_.push_back(real);
    RE2::GlobalReplace(&text, R"((?m)(^|[ \t])#.*$)", "");
    std::istringstream lines(text);
    int number = 0;
    for (std::string line; std::getline(lines, line);) {
      const std::string where = fmt::format(":{}", ++number);
      for (std::string next; RE2::Replace(&line, R"(\\[ \t]*$)", " ") && std::getline(lines, next); ++number)
        line += next;
      RE2::GlobalReplace(&line, R"(^\s+|\s+$)", "");
      if (!line.empty()) add_line({line, file, where}, constraining);
    }
    open_.pop_back();
  }

  Requirements requirements;

 private:
  static BadInput refusal(const Line& line, const std::string& problem) {
    return BadInput(fmt::format("{}{}: {}", line.file.string(), line.where, problem));
  }

  void add_line(Line line, bool constraining) {
    static const RE2 include(R"re((-r|--requirement|-c|--constraint)[=\s]*["']?([^"']+)["']?)re");
    std::string flag;
    std::string target;
    if (RE2::FullMatch(line.text, include, &flag, &target) && target.find("://") == std::string::npos) {
      const fs::path included = line.file.parent_path() / target;
      if (!is_there(included))
        throw refusal(line, fmt::format("it includes {}, which does not exist", target));
      return add(read_text(included), included, constraining || flag == "-c" || flag == "--constraint");
    }
    if (is_gone(line)) return;
    line.text = with_absolute_path(line);
    (constraining ? requirements.constraints : requirements.wanted).push_back(std::move(line));
  }

  // In a conda environment, pip freeze names the folder where each package was built instead of its version.
  bool is_gone(const Line& line) {
    static const RE2 built(R"([\w.-]+ @ file://(\S*(?:/work|/conda-bld/|/croot/|feedstock_root)\S*))");
    std::string path;
    if (!RE2::FullMatch(line.text, built, &path) || is_there(path_of_url(path))) return false;
    const std::string package = package_of(line.text);
    if (is_under_test(package)) {
      throw refusal(line,
                    fmt::format("it gives no version of {}, only the folder where conda built it; write the "
                                "file with 'pip list --format=freeze'",
                                package));
    }
    requirements.notes.push_back(
        fmt::format("The file gives no version of {}, so it is not pinned.", package));
    return true;
  }

  std::string with_absolute_path(const Line& line) const {
    static const RE2 relative(
        R"re(((?:-e|--editable|-f|--find-links)[=\s]+|[\w.-]+(?:\[.*\])?\s*@\s*|)["']?(?:file:)?([^\[;"':/$-][^\[;"':]*?)["']?(\[[^\]]*\])?(\s*;.*|\s+--.*|))re");
    std::string lead;
    std::string path;
    std::string extras;
    std::string rest;
    if (!RE2::FullMatch(line.text, relative, &lead, &path, &extras, &rest)) return line.text;
    const bool is_path = !lead.empty() || path.starts_with('.') || path.find('/') != std::string::npos ||
                         path.ends_with(".whl");
    if (!is_path) return line.text;
    const fs::path found = is_there(folder_ / path) ? folder_ / path : fs::absolute(path);
    if (!is_there(found))
      throw refusal(line, fmt::format("'{}' names {}, which does not exist", line.text, path));
    return fmt::format("{}{}{} {}", lead, file_url(found), extras, rest);
  }

  fs::path folder_;
  std::vector<fs::path> open_;
};

}  // namespace

Requirements flattened(const std::string& text, const fs::path& file) {
  Flattening flattening(file);
  flattening.add(text, file, false);
  return flattening.requirements;
}

std::map<std::string, std::string> device_builds(const std::string& text) {
  static const RE2 build(
      R"(([\w.-]+)(?:\[[^\]]*\])?\s*===?\s*(\d[\w.]*\+(?:cu\d+|cpu|rocm[\d.]+|xpu)[\w.]*))");
  std::map<std::string, std::string> builds;
  absl::string_view rest = text;
  for (std::string package, version; RE2::FindAndConsume(&rest, build, &package, &version);)
    builds[package_of(package)] = version;
  return builds;
}

bool admits_python(const std::string& range, const std::string& minor) {
  if (range.find("||") != std::string::npos) {
    std::istringstream alternatives(range);
    for (std::string one; std::getline(alternatives, one, '|');) {
      if (!one.empty() && admits_python(one, minor)) return true;
    }
    return false;
  }
  static const RE2 clause(R"(([<>=!~]+)\s*3\.(\d+)(\.\d+|\.\*|))");
  const int own = std::stoi(minor.substr(2));
  absl::string_view rest = range;
  std::string comparison;
  std::string patch;
  for (int named = 0; RE2::FindAndConsume(&rest, clause, &comparison, &named, &patch);) {
    const bool later_patch = !patch.empty() && patch != ".0" && patch != ".*";
    if (comparison.starts_with('>') && own < named) return false;
    if (comparison.starts_with('<') && own >= named + (comparison == "<=" || later_patch ? 1 : 0))
      return false;
    if (comparison.starts_with("==") && own != named) return false;
    if (comparison == "!=" && own == named && patch == ".*") return false;
    if (comparison == "~=" && (patch.empty() ? own < named : own != named)) return false;
  }
  return true;
}

std::string package_of(const std::string& pin) {
  std::string package;
  if (!RE2::PartialMatch(pin, R"(^([[:alnum:]][\w.-]*)(?:$|[^\w.+:/-]))", &package)) return "";
  RE2::GlobalReplace(&package, "[-_.]+", "-");
  return lowered(package);
}

std::string versions_in(const std::string& requirement) {
  std::string versions;
  RE2::PartialMatch(requirement, R"(^[\w.-]+\s*(?:\[[^\]]*\])?([^;]*))", &versions);
  RE2::GlobalReplace(&versions, R"(\s--.*|[\s()])", "");
  return versions;
}

std::string marker_in(const std::string& requirement) {
  std::string marker;
  RE2::PartialMatch(requirement, R"(;\s*(.*?)\s*(?:\s--.*)?$)", &marker);
  return marker;
}

std::string file_url(const fs::path& path) {
  // In a requirement, an @ would start a revision.
  std::string url = "file://" + percent_encoded(fs::weakly_canonical(fs::absolute(path)).string());
  RE2::GlobalReplace(&url, "@", "%40");
  return url;
}

fs::path path_of_url(const std::string& encoded) {
  std::string path;
  for (std::size_t i = 0; i < encoded.size(); ++i) {
    int code = 0;
    const bool escaped = RE2::FullMatch(encoded.substr(i, 3), "%([[:xdigit:]]{2})", RE2::Hex(&code));
    path += escaped ? static_cast<char>(code) : encoded[i];
    if (escaped) i += 2;
  }
  return path;
}

}  // namespace tunefork
