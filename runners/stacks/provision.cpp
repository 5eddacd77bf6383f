#include "runners/stacks/provision.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "records/errors.h"
#include "records/places.h"
#include "runners/stacks/installers.h"

namespace tunefork {
namespace {

using Releases = std::map<std::string, Release>;

constexpr const char* far_future = "2999-01-01";

// The requirement files that the installers read.
struct Recipe {
  fs::path wanted;      // what the user asked for
  fs::path companions;  // the libraries that every stack has
  std::string python;   // "3.12"; empty leaves it open
  bool dated = false;   // what is not pinned comes from the time of what is
};

bool is_exact(const std::string& pin) {
  return pin.find("==") != std::string::npos && pin.find('*') == std::string::npos;
}

Recipe write_recipe(const StackRequest& request, const fs::path& folder) {
  Recipe recipe{.wanted = request.requirements,
                .companions = folder / "companions.txt",
                .dated = !request.pins.empty()};
  // DeepSpeed imports setuptools without requiring it.
  std::string companions = "torch\ntransformers\naccelerate\npeft\nsetuptools\n";
  std::string lines;
  for (const std::string& pin : request.pins) {
    if (package_of(pin) != "python") {
      const bool bare_name = pin.size() == package_of(pin).size();
      (bare_name ? companions : lines) += pin + "\n";
    } else if (pin.find("==") != std::string::npos) {
      recipe.python = pin.substr(pin.find("==") + 2);
      if (recipe.python.ends_with(".*")) recipe.python.resize(recipe.python.size() - 2);
    } else {
      throw BadInput(fmt::format("'{}': name one Python, as in python==3.12", pin));
    }
  }
  write_file(recipe.companions, companions);
  if (request.pins.empty()) return recipe;
  recipe.wanted = folder / "pins.txt";
  write_file(recipe.wanted, lines);
  return recipe;
}

Releases resolve_wanted(const Recipe& recipe) {
  return resolve({recipe.wanted, "--python-version", recipe.python.empty() ? "3.11" : recipe.python});
}

// The dates after which unpinned packages are left out, in the order to try them. The last leaves none out.
std::vector<std::string> cutoffs(const Recipe& recipe, const Releases& wanted) {
  std::string newest;
  for (const auto& [package, release] : wanted) newest = std::max(newest, release.uploaded);
  std::vector<std::string> days;
  if (recipe.dated && wanted.contains("transformers"))
    days.push_back(wanted.at("transformers").uploaded.substr(0, 10));
  if (recipe.dated) days.push_back(newest.substr(0, 10));
  days.emplace_back(far_future);
  std::erase(days, "");
  days.erase(std::unique(days.begin(), days.end()), days.end());
  return days;
}

Arguments with_cutoff(Arguments arguments, const std::string& day, const Releases& wanted) {
  if (day == far_future) return arguments;
  arguments.insert(arguments.end(), {"--exclude-newer", day});
  for (const auto& [package, release] : wanted) {
    arguments.insert(arguments.end(), {"--exclude-newer-package", fmt::format("{}={}", package, far_future)});
  }
  return arguments;
}

// Releases from before 2025 depend on packages that have no wheels for later Pythons.
std::string python_for(const Recipe& recipe, const Releases& wanted) {
  if (!recipe.python.empty()) return "python=" + recipe.python;
  const bool old = std::ranges::any_of(wanted, [](const auto& entry) {
    return !entry.second.uploaded.empty() && entry.second.uploaded < "2025";
  });
  return old ? "python=3.11" : "python>=3.11,<3.14";
}

std::string installed_torch(const fs::path& prefix) {
  for (const fs::path& record : fs::directory_iterator(prefix / "conda-meta")) {
    const std::string file = record.filename();  // pytorch-VERSION-BUILD.json
    if (file.starts_with("pytorch-") && std::isdigit(file[8]) != 0)
      return file.substr(8, file.find('-', 8) - 8);
  }
  return "";
}

// Whether the environment now has Python and a CPU torch that the recipe allows.
bool create_with_cpu_torch(const fs::path& prefix, const Recipe& recipe, const Releases& wanted) {
  const Arguments query{recipe.wanted, recipe.companions, "--python-version", "3.11"};
  const std::string resolved =
      wanted.contains("torch")
          ? wanted.at("torch").version
          : resolve(with_cutoff(query, cutoffs(recipe, wanted).front(), wanted))["torch"].version;
  // conda-forge trails the index, so an older release will do if the recipe allows it.
  const std::string torch = fmt::format("pytorch[version='<={}',build='cpu*']", resolved);
  if (create_environment(prefix, {python_for(recipe, wanted), torch}).status != 0) return false;
  if (!wanted.contains("torch") || installed_torch(prefix) == resolved) return true;
  const fs::path constraint = recipe.companions.parent_path() / "torch.txt";
  write_file(constraint, "torch==" + installed_torch(prefix));
  return run_uv({"compile", "--no-deps", "--python", prefix, recipe.wanted, constraint}).status == 0;
}

void install(const fs::path& prefix, const Recipe& recipe, bool for_gpus, const Progress& progress) {
  const Releases wanted = resolve_wanted(recipe);
  progress(for_gpus ? "Installing Python" : "Installing Python and a CPU build of torch");
  Arguments plain{"install", "--python",    prefix, "--compile-bytecode",
                  "-r",      recipe.wanted, "-r",   recipe.companions};
  if (!for_gpus && create_with_cpu_torch(prefix, recipe, wanted)) {
    // Some conda builds call themselves 2.4.0.post101, which uv would replace for a pin of 2.4.0.
    const fs::path keep = recipe.companions.parent_path() / "keep.txt";
    write_file(keep, fmt::format("torch=={}.*", installed_torch(prefix)));
    plain.insert(plain.end(), {"--overrides", keep});
  } else {
    if (!for_gpus) progress("conda-forge has no such torch; taking the index's, which is several GB");
    const Finished made = create_environment(prefix, {python_for(recipe, wanted)});
    if (made.status != 0)
      throw CannotJudge("the stack's Python does not install: " + last_lines(made.output, 12));
  }

  progress("Installing the libraries");
  std::vector<Arguments> attempts{plain};
  if (for_gpus) {
    // The build that suits the driver, where PyTorch's own index can be reached.
    attempts.insert(attempts.begin(), plain)->emplace_back("--torch-backend=auto");
  }
  Finished installed;
  for (const Arguments& attempt : attempts) {
    for (const std::string& day : cutoffs(recipe, wanted)) {
      installed = run_uv(with_cutoff(attempt, day, wanted));
      if (installed.status == 0) return;
    }
  }
  throw CannotJudge("the stack does not install: " + last_lines(installed.output, 12));
}

// Exact pins name their stack without asking the index. Anything else is what it resolves to today.
std::string identity(const StackRequest& request, const Recipe& recipe) {
  std::set<std::string> parts(request.pins.begin(), request.pins.end());
  if (request.pins.empty()) parts.insert(read_text(request.requirements));
  if (request.pins.empty() || !std::ranges::all_of(request.pins, is_exact)) {
    for (const auto& [package, release] : resolve_wanted(recipe))
      parts.insert(package + "==" + release.version);
  }
  return fmt::format("{}\n", fmt::join(parts, "\n"));
}

}  // namespace

fs::path provision(const StackRequest& request, bool for_gpus, const Progress& progress) {
  const ScratchFolder scratch;
  const Recipe recipe = write_recipe(request, scratch.path());
  const std::string key = identity(request, recipe) + (for_gpus ? "for GPUs\n" : "");
  return cached_folder("stacks", key,
                       [&](const fs::path& prefix) { install(prefix, recipe, for_gpus, progress); });
}

Environment without_user_packages() {
  return {{"PYTHONNOUSERSITE", "1"}, {"PYTHONPATH", ""}, {"PYTHONHOME", ""}};
}

}  // namespace tunefork
