#include "stacks/resolution.h"

#include <fmt/ranges.h>
#include <re2/re2.h>

#include <algorithm>

#include "base/errors.h"
#include "stacks/late_builds.h"
#include "stacks/provenance.h"
#include "stacks/requirements.h"

namespace tunefork {
namespace {

// An exported environment names the builds of another machine, and often channels that this one cannot reach.
void solve_conda(Resolution& resolution) {
  try {
    resolution.conda_plan = solve_environment(resolution.conda);
  } catch (const CannotJudge&) {
    CondaPackages nearest;
    for (std::string specification : resolution.conda.specifications) {
      RE2::Replace(&specification, "^.*::", "");
      RE2::Replace(&specification, "^([^=]+=[^=]+)=.*", "\\1");
      if (specification != "cpuonly") nearest.specifications.push_back(specification);
    }
    resolution.conda_plan = solve_environment(nearest);
    resolution.conda = nearest;
    resolution.notes.emplace_back(
        "The file's channels and builds do not solve here, so its versions come from conda-forge.");
  }
}

Resolution resolve_without(const std::vector<std::string>& late, const std::string& python,
                           const Recipe& recipe, bool whole) {
  const Arguments query = query_of(recipe) + without(recipe, late) +
                          Arguments{"--python-version", python.empty() ? "3.11" : python};
  Resolution resolution{.python = python, .wanted = resolve(query + Arguments{"--no-deps"}), .late = late};
  if (!whole) return resolution;
  const Releases& own = resolution.needed = resolve(query);
  const std::string day = own.contains("transformers") ? own.at("transformers").uploaded.substr(0, 10) : "";
  for (const std::string package : {"torch", "accelerate"}) {
    if (!day.empty() && !own.contains(package))
      resolution.options =
          resolution.options + Arguments{"--exclude-newer-package", fmt::format("{}={}", package, day)};
  }
  resolution.all = resolve(query + resolution.options + Arguments{recipe.companions});
  return resolution;
}

// uv must build a source package to learn its dependencies, which some cannot do without torch.
Resolution resolve_on(const std::string& python, const Recipe& recipe, bool whole, bool for_gpus) {
  std::vector<std::string> late = for_gpus ? named_among(cuda_source_packages(), recipe) : Arguments{};
  for (;;) {
    try {
      return resolve_without(late, python, recipe, whole);
    } catch (const NeedsTorchToBuild& error) {
      if (!for_gpus || std::ranges::count(late, error.package) > 0) throw;
      late.push_back(error.package);
    }
  }
}

// The first Python on which the recipe resolves.
Resolution resolve_on_any(const Recipe& recipe, bool whole, bool for_gpus) {
  if (recipe.pythons.empty()) return resolve_on("", recipe, whole, for_gpus);
  std::exception_ptr first_failure;
  std::optional<Resolution> found;
  for (const std::string& python : recipe.pythons) {
    if (found && python != "3.11") break;
    try {
      found = resolve_on(python, recipe, whole, for_gpus);
      if (!is_old(found->wanted)) break;
    } catch (const CannotJudge& error) {
      if (!first_failure) first_failure = std::current_exception();
      if (!RE2::PartialMatch(error.what(), "(?i)python")) break;
    }
  }
  if (!found) std::rethrow_exception(first_failure);
  return *found;
}

}  // namespace

Resolution resolve_recipe(const Recipe& recipe, bool whole, bool for_gpus) try {
  Resolution resolution = resolve_on_any(recipe, whole, for_gpus);
  resolution.conda = recipe.conda;
  if (!recipe.conda.specifications.empty()) solve_conda(resolution);
  return resolution;
} catch (const std::runtime_error&) {
  rethrow_naming_sources(recipe);
}

Arguments query_of(const Recipe& recipe) {
  return recipe.wanted + recipe.options + with_plain_builds(recipe) + without(recipe, cuda_source_packages());
}

Arguments with_plain_builds(const Recipe& recipe, const std::string& kept_torch) {
  std::map<std::string, std::string> versions = device_builds(recipe.text);
  // Some conda builds call themselves 2.4.0.post101, which uv would replace for a pin of 2.4.0.
  if (!kept_torch.empty()) versions["torch"] = kept_torch + ".*";
  if (versions.empty()) return {};
  std::string lines;
  for (const auto& [package, version] : versions)
    lines += fmt::format("{}=={}\n", package, version.substr(0, version.find('+')));
  const fs::path file = recipe.folder / fmt::format("overrides{}.txt", kept_torch);
  write_file(file, lines);
  return {"--overrides", file};
}

Arguments without(const Recipe& recipe, const std::vector<std::string>& packages) {
  if (packages.empty()) return {};
  const std::string lines = fmt::format("{}\n", fmt::join(packages, "\n"));
  const fs::path file = recipe.folder / fmt::format("without{}.txt", std::hash<std::string>()(lines));
  write_file(file, lines);
  return {"--excludes", file};
}

std::vector<Arguments> cutoffs(const Recipe& recipe, const Releases& wanted) {
  std::string newest;
  for (const auto& [package, release] : wanted) newest = std::max(newest, release.uploaded);
  std::vector<std::string> days;
  if (wanted.contains("transformers")) days.push_back(wanted.at("transformers").uploaded.substr(0, 10));
  days.push_back(newest.substr(0, 10));
  std::erase(days, "");
  days.erase(std::unique(days.begin(), days.end()), days.end());
  // A checkout has no date, and the day of some other pin could be years before it.
  const bool undated = std::ranges::any_of(
      wanted, [](const auto& entry) { return is_under_test(entry.first) && entry.second.uploaded.empty(); });
  if (!recipe.dated || undated) days.clear();

  std::vector<Arguments> all;
  for (const std::string& day : days) {
    Arguments& options = all.emplace_back(Arguments{"--exclude-newer", day});
    for (const auto& [package, release] : wanted)
      options.insert(options.end(), {"--exclude-newer-package", package + "=2999-01-01"});
  }
  all.emplace_back();
  return all;
}

bool is_old(const Releases& wanted) {
  return std::ranges::any_of(wanted, [](const auto& entry) {
    return is_under_test(entry.first) && !entry.second.uploaded.empty() && entry.second.uploaded < "2025";
  });
}

}  // namespace tunefork
