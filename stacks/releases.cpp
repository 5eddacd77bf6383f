#include "stacks/releases.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "base/errors.h"
#include "base/places.h"
#include "base/versions.h"
#include "stacks/resolution.h"

namespace tunefork {
namespace {

struct Answer {
  std::optional<Release> release;
  std::string refusal;  // uv's reason, if there is no release
};

Answer ask(const std::string& package, const std::string& range, const Arguments& options) {
  const ScratchFolder scratch;
  const fs::path file = scratch.path() / "requirement.txt";
  write_file(file, package + range);
  try {
    return {resolve(Arguments{file, "--no-deps"} + options).at(package)};
  } catch (const CannotJudge& error) {
    // Anything else is the index's or the network's trouble, and must not pass for the end of the list.
    if (!RE2::PartialMatch(error.what(), "No solution found")) throw;
    return {.refusal = error.what()};
  }
}

const Arguments on_any_python{"--python-version", "3.12"};

// uv takes a yanked release only by its exact pin, but names those that it passes over.
std::vector<std::string> yanked_between(const std::string& package, const std::string& older,
                                        const std::string& newer) {
  const std::string refusal = ask(package, fmt::format(">{},<{}", older, newer), on_any_python).refusal;
  std::vector<std::string> versions;
  if (refusal.find("yanked") == std::string::npos) return versions;
  absl::string_view rest = refusal;
  const RE2 named(RE2::QuoteMeta(package) + R"([=<>]=(\d+(?:\.\d+|\.post\d+)*)(?:[\s,]|$))");
  for (std::string version; RE2::FindAndConsume(&rest, named, &version);) {
    if (is_older(older, version) && is_older(version, newer) && std::ranges::count(versions, version) == 0)
      versions.push_back(version);
  }
  return versions;
}

}  // namespace

std::vector<std::string> releases_between(const std::string& package, const std::string& older,
                                          const std::string& newer) {
  std::vector<std::string> versions;
  for (std::string above = newer; above != older;) {
    const Answer next = ask(package, fmt::format(">{},<{}", older, above), on_any_python);
    const std::string below = next.release ? next.release->version : older;
    versions = versions + yanked_between(package, below, above);
    if (next.release) versions.push_back(below);
    above = below;
  }
  std::erase_if(versions,
                [](const std::string& version) { return RE2::PartialMatch(version, R"((a|b|rc|dev)\d*$)"); });
  std::ranges::sort(versions, is_older);
  return versions;
}

std::optional<Release> newest_allowed(const Recipe& recipe, const std::string& package,
                                      const std::string& range, const std::string& day) {
  Arguments options = query_of(recipe) +
                      Arguments{"--python-version", recipe.pythons.empty() ? "3.12" : recipe.pythons.front()};
  if (!day.empty()) options = options + Arguments{"--exclude-newer-package", package + "=" + day};
  std::optional<Release> release = ask(package, range, options).release;
  // An override answers whatever the range.
  const bool in_range = !release || !range.starts_with('<') || is_older(release->version, range.substr(1));
  return in_range ? release : std::nullopt;
}

bool is_yanked(const std::string& package, const std::string& version) {
  return ask(package, fmt::format(">={0},<={0}", version), on_any_python).refusal.find("yanked") !=
         std::string::npos;
}

}  // namespace tunefork
