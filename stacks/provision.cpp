#include "stacks/provision.h"

#include <fmt/ranges.h>
#include <re2/re2.h>

#include <algorithm>
#include <set>
#include <sstream>

#include "base/errors.h"
#include "base/interruption.h"
#include "base/places.h"
#include "stacks/cpu_torch.h"
#include "stacks/late_builds.h"
#include "stacks/provenance.h"
#include "stacks/requirements.h"
#include "stacks/resolution.h"

namespace tunefork {
namespace {

constexpr const char* notes_file = ".notes";

std::string installed_torch(const fs::path& prefix) {
  for (const fs::path& record : fs::directory_iterator(prefix / "conda-meta")) {
    std::string version;
    if (RE2::FullMatch(record.filename().string(), R"(pytorch-(\d[^-]*)-.*\.json)", &version)) return version;
  }
  return "";
}

// The CUDA runtime, and what is compiled against the index's torch and would not import beside conda's.
std::vector<std::string> tied_to_index_torch(const Releases& releases) {
  static const RE2 tied("torchvision|torchaudio|torchcodec|xformers|vllm|triton|nvidia-.*|cuda-.*");
  std::vector<std::string> packages;
  for (const auto& [package, release] : releases) {
    if (RE2::FullMatch(package, tied) && !package.starts_with("nvidia-ml-py")) packages.push_back(package);
  }
  return packages;
}

bool has_triton_kernels(const Recipe& recipe) {
  return !named_among({"liger-kernel", "cut-cross-entropy"}, recipe).empty();
}

// The Triton that the index's build of that torch comes with, as an argument of `uv pip install`.
Arguments triton_for(const std::string& torch, const Recipe& recipe, const fs::path& prefix) {
  if (torch.empty() || !has_triton_kernels(recipe) || !named_among({"triton"}, recipe).empty()) return {};
  const fs::path file = recipe.folder / "torch.txt";
  write_file(file, "torch==" + torch);
  std::string pin;
  RE2::PartialMatch(run_uv({"compile", "--python", prefix, file}).output, R"((?m)^(triton==\S+))", &pin);
  return pin.empty() ? Arguments{} : Arguments{pin};
}

class Installation {
 public:
  Installation(const StackRequest& request, const Recipe& recipe, const Resolution& resolution, bool for_gpus,
               fs::path prefix)
      : request_(request),
        recipe_(recipe),
        resolution_(resolution),
        for_gpus_(for_gpus),
        prefix_(std::move(prefix)),
        notes_(resolution.notes) {}

  // `torch` is for the conda client; if it is empty, the recipe's packages or uv bring torch.
  void run(const Arguments& torch, const std::string& note, const Progress& progress) {
    if (!note.empty()) notes_.push_back(note);
    CondaPackages packages = conda_packages_of(recipe_, resolution_);
    packages.specifications = packages.specifications + torch;
    const Finished made = create_environment(prefix_, packages);
    if (made.status != 0)
      throw CannotJudge("the stack's Python does not install: " + last_lines(made.output, 12));
    progress("Installing the libraries");
    install_libraries();
    require_pins_installed(recipe_, resolution_, prefix_, for_gpus_ ? Arguments{} : cuda_source_packages());
    write_file(prefix_ / notes_file, fmt::to_string(fmt::join(notes_, "\n")));
  }

 private:
  // Constraints that keep each held package at its version, unless the pins need another.
  Arguments holding(const Arguments& options) const {
    if (request_.held.empty()) return {};
    const fs::path file = recipe_.folder / "held.txt";
    std::string lines;
    for (const auto& [package, version] : request_.held) lines += fmt::format("{}=={}\n", package, version);
    write_file(file, lines);
    const Finished moved =
        run_uv(Arguments{"compile", "--python", prefix_, "--output-file", file, recipe_.companions} +
               recipe_.wanted + options + without(recipe_, {"torch"}));
    if (moved.status != 0) throw CannotJudge("the stack does not install: " + last_lines(moved.output, 12));
    lines = read_file(file);
    RE2::GlobalReplace(&lines, "(?m)^(-e |.*://|[./]).*$", "");
    write_file(file, lines);
    return {"--constraints", file};
  }

  std::vector<std::string> left_out(const std::string& conda_torch) {
    if (for_gpus_) return {};
    std::vector<std::string> packages = cuda_source_packages();
    if (!conda_torch.empty()) packages = packages + tied_to_index_torch(releases_of(resolution_));
    if (has_triton_kernels(recipe_)) std::erase(packages, "triton");  // whose interpreter runs them
    std::vector<std::string> named = named_among(packages, recipe_);
    // A freeze names a dozen parts of the CUDA runtime.
    if (std::erase_if(named, [](const std::string& package) { return package.starts_with("nvidia-"); }) > 0)
      named.emplace_back("nvidia-*");
    if (!named.empty())
      notes_.push_back(fmt::format("Without a GPU, these are left out: {}.", fmt::join(named, ", ")));
    return packages;
  }

  void install_libraries() {
    const std::string conda_torch = installed_torch(prefix_);
    const Arguments options = recipe_.options + resolution_.options + without(recipe_, left_out(conda_torch));
    Arguments command{"install", "--python", prefix_, "--compile-bytecode", "-r", recipe_.companions};
    for (const std::string& file : recipe_.wanted) command = command + Arguments{"-r", file};
    // In place, so that the stack never holds an outdated copy of a checkout.
    for (const auto& [package, release] : releases_of(resolution_)) {
      if (!release.folder.empty()) command = command + Arguments{"--editable", file_url(release.folder)};
    }
    const Arguments plain = with_plain_builds(recipe_, conda_torch);
    command = command + triton_for(conda_torch, recipe_, prefix_) + options +
              holding(options + plain + without(recipe_, resolution_.late));

    std::vector<Arguments> attempts{plain};
    const auto builds = device_builds(recipe_.text);
    const std::string build =
        builds.contains("torch") ? builds.at("torch").substr(builds.at("torch").find('+') + 1) : "";
    if (for_gpus_ && conda_torch.empty()) {
      // The build that was named, or else the one that suits the driver, where PyTorch's own index answers.
      attempts.insert(attempts.begin(), Arguments{"--torch-backend=" + (build.empty() ? "auto" : build)});
    }
    Finished installed;
    for (const Arguments& attempt : attempts) {
      for (const Arguments& cutoff : cutoffs(recipe_, resolution_.wanted)) {
        installed = for_gpus_ ? install_in_order(command + attempt + cutoff, resolution_.late, recipe_)
                              : run_uv(command + attempt + cutoff);
        if (installed.status != 0) continue;
        if (!build.empty() && attempt == plain)
          notes_.push_back(
              fmt::format("torch {} is another build of the same release here.", builds.at("torch")));
        return;
      }
    }
    throw CannotJudge("the stack does not install: " + last_lines(installed.output, 12));
  }

  const StackRequest& request_;
  const Recipe& recipe_;
  const Resolution& resolution_;
  bool for_gpus_;
  fs::path prefix_;
  std::vector<std::string> notes_;
};

void install(const StackRequest& request, const Recipe& recipe, const Resolution& resolution, bool for_gpus,
             const fs::path& prefix, const Progress& progress) {
  progress(for_gpus ? "Installing Python" : "Installing Python and a CPU build of torch");
  Installation asked(request, recipe, resolution, for_gpus, prefix);
  if (for_gpus || comes_from_conda(recipe, "torch")) return asked.run({}, "", progress);
  const std::string version = resolved_torch(recipe, resolution);
  if (const auto torch = cpu_torch(recipe, resolution, version))
    return asked.run({torch->specification}, torch->note, progress);

  const std::string elsewhere = python_with_cpu_torch(version);
  for (const std::string& python : elsewhere.empty() ? Arguments{} : other_pythons(recipe, resolution)) {
    try {
      const auto moved = on_python(python, recipe, resolution, version);
      if (!moved) continue;
      return Installation(request, moved->recipe, moved->resolution, false, prefix)
          .run({moved->torch.specification}, moved->torch.note, progress);
    } catch (const CannotJudge& error) {
      stop_if_interrupted();
      progress(fmt::format("With Python {}, {}", python, error.what()));
    }
  }
  const std::string note = why_cuda_torch(recipe, version, elsewhere);
  progress(note);
  asked.run({}, note, progress);
}

bool is_exact(const std::string& pin) { return RE2::FullMatch(pin, R"([\w.-]+(\[.*\])?==[\w.+!]+)"); }

std::string identity_of(const Recipe& recipe, const Resolution& resolution) {
  std::string identity =
      fmt::format("{}{}python {}\n", recipe.text, resolution.conda_plan, resolution.python);
  for (const auto& [package, release] : releases_of(resolution)) {
    identity += fmt::format("{}=={} {}{}", package, release.version, release.origin, release.folder.string());
    // A checkout's code is used in place, but its version and dependencies were read at the install.
    for (const char* file : {"setup.py", "setup.cfg", "pyproject.toml", "version.txt"}) {
      if (!release.folder.empty() && fs::exists(release.folder / file))
        identity += " " + digest_of(release.folder / file);
    }
    identity += "\n";
  }
  return identity;
}

}  // namespace

Provisioned provision(const StackRequest& request, bool for_gpus, const Progress& progress) {
  const ScratchFolder scratch;
  const Recipe recipe = write_recipe(request, for_gpus, scratch.path());
  const bool from_file = request.form != Form::pins;
  std::optional<Resolution> resolution;
  // Exact pins name their stack without asking the index. Anything else is what it resolves to today.
  if (from_file || !std::ranges::all_of(request.pins, is_exact))
    resolution = resolve_recipe(recipe, from_file, for_gpus);
  Provisioned made{.notes = from_file ? account_of(request, recipe, *resolution) : recipe.notes};
  std::string key =
      resolution ? identity_of(recipe, *resolution)
                 : fmt::format("{}\n", fmt::join(std::set(request.pins.begin(), request.pins.end()), "\n"));
  if (!request.held.empty()) key += fmt::format("holding {}\n", request.held);
  if (for_gpus) key += "for GPUs\n";

  made.prefix = cached_folder("stacks", key, [&](const fs::path& prefix) {
    if (!resolution) resolution = resolve_recipe(recipe, false, for_gpus);
    try {
      install(request, recipe, *resolution, for_gpus, prefix, progress);
    } catch (const std::runtime_error&) {
      rethrow_naming_sources(recipe);
    }
  });
  std::istringstream lines(fs::exists(made.prefix / notes_file) ? read_file(made.prefix / notes_file) : "");
  for (std::string line; std::getline(lines, line);) {
    if (std::ranges::count(made.notes, line) == 0) made.notes.push_back(line);
  }
  return made;
}

Environment without_user_packages() {
  return {{"PYTHONNOUSERSITE", "1"}, {"PYTHONPATH", ""}, {"PYTHONHOME", ""}};
}

}  // namespace tunefork
