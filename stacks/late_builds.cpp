#include "stacks/late_builds.h"

#include <fmt/ranges.h>
#include <re2/re2.h>

#include <algorithm>

#include "base/errors.h"
#include "stacks/resolution.h"

namespace tunefork {

const std::vector<std::string>& cuda_source_packages() {
  static const std::vector<std::string> packages{"flash-attn", "apex", "transformer-engine", "mamba-ssm",
                                                 "causal-conv1d"};
  return packages;
}

std::vector<std::string> named_among(const std::vector<std::string>& packages, const Recipe& recipe) {
  std::vector<std::string> named;
  std::ranges::copy_if(packages, std::back_inserter(named), [&](std::string package) {
    RE2::GlobalReplace(&package, "-", "[-_.]");
    return RE2::PartialMatch(recipe.text, fmt::format(R"((?im)(^|["']){}($|[^\w.-]))", package));
  });
  return named;
}

Finished install_in_order(const Arguments& command, std::vector<std::string> late, const Recipe& recipe) {
  Finished first = run_uv(command + without(recipe, late));
  while (first.status != 0) {
    const std::string package = package_needing_torch(first.output);
    if (package.empty() || std::ranges::count(late, package) > 0) return first;
    late.push_back(package);
    first = run_uv(command + without(recipe, late));
  }
  if (late.empty()) return first;

  // What their setup scripts import.
  Finished last = run_uv(command + without(recipe, late) +
                         Arguments{"setuptools", "wheel", "packaging", "ninja", "psutil"});
  // A cached build may be for another stack's torch.
  Arguments build = command + Arguments{"--no-cache"};
  for (const std::string& package : late)
    build = build + Arguments{"--no-build-isolation-package", package, "--exclude-newer-package",
                              package + "=2999-01-01"};
  if (last.status == 0) last = run_uv(build, Gpus::visible);
  if (last.status == 0) return last;
  throw CannotJudge(fmt::format(
      "the stack does not install, since {} cannot be built against its torch. That takes the CUDA toolkit's "
      "nvcc; without it, pin a built wheel as 'NAME @ URL'. The build says: {}",
      fmt::join(late, " or "), last_lines(last.output, 12)));
}

}  // namespace tunefork
