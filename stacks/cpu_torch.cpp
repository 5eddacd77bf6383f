#include "stacks/cpu_torch.h"

#include <fmt/ranges.h>
#include <re2/re2.h>

#include "base/errors.h"
#include "base/interruption.h"

namespace tunefork {
namespace {

struct Solved {
  std::string python;  // both are empty if nothing fits
  std::string torch;
};

Solved solved_with(CondaPackages packages, const std::string& torch) try {
  packages.specifications.push_back(torch);
  const std::string plan = solve_environment(packages);
  Solved solved;
  RE2::PartialMatch(plan, R"((?m)^python=(3\.\d+))", &solved.python);
  RE2::PartialMatch(plan, R"((?m)^pytorch=([^=]+))", &solved.torch);
  return solved;
} catch (const CannotJudge&) {
  stop_if_interrupted();
  return {};
}

std::string cpu_build(const char* comparison, const std::string& version) {
  return fmt::format("pytorch[version='{}{}',build='cpu*']", comparison, version);
}

const Releases& known_releases(const Recipe& recipe, const Resolution& resolution) {
  return resolution.all.empty() || recipe.dated ? resolution.wanted : resolution.all;
}

std::map<std::string, std::string> libraries_in(const Resolution& resolution) {
  std::map<std::string, std::string> versions;
  for (const auto& [package, release] : releases_of(resolution)) {
    if (is_under_test(package)) versions[package] = release.version;
  }
  return versions;
}

}  // namespace

CondaPackages conda_packages_of(const Recipe& recipe, const Resolution& resolution) {
  CondaPackages packages = resolution.conda;
  std::string python = is_old(resolution.wanted) ? "python=3.11" : "python>=3.11,<3.14";
  if (!resolution.python.empty()) python = "python=" + resolution.python;
  if (!comes_from_conda(recipe, "python")) packages.specifications.push_back(python);
  return packages;
}

std::string resolved_torch(const Recipe& recipe, const Resolution& resolution) {
  const Releases& known = known_releases(recipe, resolution);
  const Arguments of_the_day = Arguments{recipe.companions, "--no-deps", "--python-version", "3.11"} +
                               cutoffs(recipe, resolution.wanted).front();
  const std::string version = known.contains("torch")
                                  ? known.at("torch").version
                                  : resolve(query_of(recipe) + of_the_day)["torch"].version;
  return version.substr(0, version.find('+'));
}

std::optional<CpuTorch> cpu_torch(const Recipe& recipe, const Resolution& resolution,
                                  const std::string& version) {
  // conda-forge trails the index, so an older release will do if the recipe allows it.
  CpuTorch torch{cpu_build("<=", version)};
  const Solved solved = solved_with(conda_packages_of(recipe, resolution), torch.specification);
  if (solved.torch.empty()) return std::nullopt;
  if (solved.torch == version || !known_releases(recipe, resolution).contains("torch")) return torch;
  const fs::path pin = recipe.folder / "torch.txt";
  write_file(pin, "torch==" + solved.torch);
  // uv would answer for an override, whatever the pin.
  const bool overridden = device_builds(recipe.text).contains("torch") ||
                          std::ranges::any_of(recipe.read.overrides, [](const Line& line) {
                            return package_of(line.text) == "torch";
                          });
  if (overridden ||
      run_uv(Arguments{"compile", "--python-version", solved.python, pin} + query_of(recipe)).status != 0)
    return std::nullopt;
  torch.note =
      fmt::format("torch resolves to {}, of which conda-forge has no CPU build for Python {}, so it is {}.",
                  version, solved.python, solved.torch);
  return torch;
}

std::string python_with_cpu_torch(const std::string& version) {
  return solved_with({{"python>=3.9,<3.15"}}, cpu_build("==", version)).python;
}

std::vector<std::string> other_pythons(const Recipe& recipe, const Resolution& resolution) {
  std::vector<std::string> pythons = recipe.pythons.empty() ? all_pythons() : recipe.pythons;
  std::erase(pythons, resolution.python);
  return pythons;
}

std::optional<OnAnotherPython> on_python(const std::string& python, const Recipe& recipe,
                                         const Resolution& resolution, const std::string& version) {
  Recipe moved = recipe;
  moved.pythons = {python};
  for (std::string& specification : moved.conda.specifications) {
    if (conda_package_of(specification) == "python") specification = "python=" + python;
  }
  const Resolution there = resolve_recipe(moved, !resolution.all.empty(), false);
  // A marker may tie a pin to a Python.
  if (libraries_in(there) != libraries_in(resolution)) return std::nullopt;
  const CpuTorch torch{
      cpu_build("==", version),
      fmt::format("Python is {}, for which conda-forge has a CPU build of torch {}.", python, version)};
  if (solved_with(conda_packages_of(moved, there), torch.specification).torch.empty()) return std::nullopt;
  return OnAnotherPython{moved, there, torch};
}

std::string why_cuda_torch(const Recipe& recipe, const std::string& version, const std::string& elsewhere) {
  const bool other_would_do =
      !elsewhere.empty() && !recipe.pythons.empty() && std::ranges::count(recipe.pythons, elsewhere) == 0;
  std::string lacking = elsewhere.empty() ? "" : " that installs with these packages";
  if (other_would_do)
    lacking = fmt::format(" for Python {}, which the stack asks for", fmt::join(recipe.pythons, " or "));
  return fmt::format(
      "conda-forge has no CPU build of torch {}{}. So torch is the package index's CUDA build, which "
      "takes several GB.{}",
      version, lacking,
      other_would_do ? fmt::format(" With Python {} it would be the CPU build.", elsewhere) : "");
}

}  // namespace tunefork
