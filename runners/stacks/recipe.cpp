#include "runners/stacks/recipe.h"

#include <fmt/ranges.h>
#include <re2/re2.h>

#include <algorithm>

#include "fixtures/stack_file.h"
#include "records/errors.h"
#include "runners/stacks/requirements.h"

namespace tunefork {
namespace {

std::string found_in(const std::string& text, const RE2& pattern) {
  std::string found;
  RE2::PartialMatch(text, pattern, &found);
  return found;
}

// A conda specification's package: "pytorch" of "pytorch::pytorch=2.5".
std::string conda_package_of(const std::string& specification) {
  const std::size_t channel = specification.find("::");
  return package_of(specification.substr(channel == std::string::npos ? 0 : channel + 2));
}

// uv reads TOML only as plain UTF-8 and under its usual name, so anything else is copied, beside links to
// its neighbours.
fs::path project_folder(const fs::path& file, const char* usual_name, const fs::path& scratch) {
  fs::path folder = file.parent_path();
  const fs::path project = usual_name == std::string("uv.lock") ? folder / "pyproject.toml" : file;
  const auto is_plain = [](const fs::path& path) {
    std::string bytes = read_file(path);
    std::erase(bytes, '\r');
    return bytes == read_text(path);
  };
  if (file.filename() == usual_name && fs::exists(project) && is_plain(file) && is_plain(project))
    return folder;

  fs::path copy = scratch / "project";
  const std::string text = read_text(file);
  write_file(copy / usual_name, text);
  if (project != file) {
    // With --frozen, uv takes no more than the project's name from this file.
    const std::string name = found_in(
        text, R"re(name = "([^"]+)"\n(?:version = .*\n)?source = \{ (?:virtual|editable) = "\." \})re");
    write_file(copy / "pyproject.toml",
               fmt::format("[project]\nname = \"{}\"\nversion = \"0\"\n", name.empty() ? "project" : name));
  }
  for (const fs::path& neighbour : fs::directory_iterator(folder)) {
    if (!fs::exists(copy / neighbour.filename())) fs::create_symlink(neighbour, copy / neighbour.filename());
  }
  return copy;
}

std::vector<std::string> pythons_for(const fs::path& file, const std::string& text) {
  const fs::path named = file.parent_path() / ".python-version";
  const std::string version = found_in(fs::exists(named) ? read_text(named) : "", R"((3\.\d+))");
  if (!version.empty()) return {version};
  const std::string range = found_in(text, R"re((?m)^requires-python\s*=\s*["']([^"']+))re");
  std::vector<std::string> pythons{"3.12", "3.11", "3.13", "3.10", "3.14", "3.9"};
  std::erase_if(pythons, [&](const std::string& python) { return !admits_python(range, python); });
  if (pythons.empty())
    throw BadInput(fmt::format("{} requires Python {}, and stacks have 3.9 to 3.14", file.string(), range));
  return pythons;
}

void take_conda_packages(const EnvironmentFile& file, bool for_gpus, Recipe& recipe) {
  static const RE2 only_for_gpus(
      "pytorch-cuda|pytorch-gpu|cudatoolkit|cuda|cuda-.*|cudnn|nccl|flash-attn|xformers");
  recipe.conda.channels = file.channels;
  for (const std::string& specification : file.conda) {
    const std::string package = conda_package_of(specification);
    if (!for_gpus && RE2::FullMatch(package, only_for_gpus)) {
      recipe.notes.push_back(fmt::format("Without a GPU, {} is left out.", package));
      if (package == "pytorch-gpu")
        recipe.conda.specifications.push_back(
            "pytorch" + specification.substr(specification.find(package) + package.size()));
      continue;
    }
    recipe.conda.specifications.push_back(specification);
    const std::string python = found_in(specification, R"(python\s*=*\s*(3\.\d+))");
    if (package == "python" && !python.empty()) recipe.pythons = {python};
    if (package == "python" && python.empty())
      std::erase_if(recipe.pythons,
                    [&](const std::string& minor) { return !admits_python(specification, minor); });
  }
}

// The file's requirements; none if uv reads the file itself.
Requirements take_file(const StackRequest& request, bool for_gpus, Recipe& recipe) {
  const std::string text = read_text(request.path);
  recipe.pythons = pythons_for(request.path, text);
  if (request.form == Form::project) {
    recipe.wanted.push_back(project_folder(request.path, "pyproject.toml", recipe.folder) / "pyproject.toml");
    recipe.text = text;
    return {};
  }
  if (request.form == Form::lock)
    return flattened(export_lock(project_folder(request.path, "uv.lock", recipe.folder)), request.path);
  // pip takes the best release of all indexes, and uv that of the first index that has the package.
  recipe.options = {"--index-strategy", "unsafe-best-match"};
  if (request.form == Form::requirements) return flattened(text, request.path);
  const EnvironmentFile file = read_environment_file(request.path);
  take_conda_packages(file, for_gpus, recipe);
  return flattened(fmt::to_string(fmt::join(file.pip, "\n")), request.path);
}

}  // namespace

bool comes_from_conda(const Recipe& recipe, const std::string& package) {
  return std::ranges::any_of(recipe.conda.specifications, [&](const std::string& specification) {
    const std::string name = conda_package_of(specification);
    return name == package ||
           (package == "torch" && (name == "pytorch" || name == "pytorch-cpu" || name == "pytorch-gpu"));
  });
}

Recipe write_recipe(const StackRequest& request, bool for_gpus, const fs::path& folder) {
  Recipe recipe{.folder = folder,
                .companions = folder / "companions.txt",
                .dated = !request.pins.empty() && request.held.empty()};
  Requirements requirements;
  if (request.form != Form::pins) requirements = take_file(request, for_gpus, recipe);
  if (request.form == Form::requirements && requirements.wanted.empty())
    throw BadInput(fmt::format("{} names no package", request.argument));
  if (!for_gpus) {
    // PyTorch's indexes have nothing that a CPU build from conda-forge needs.
    std::erase_if(requirements.wanted, [](const std::string& line) {
      return RE2::PartialMatch(
          line,
          R"(^(-i|-f|--index-url|--extra-index-url|--find-links)\b.*/whl/(nightly/|test/)?(cu\d|cpu|rocm|torch))");
    });
  }

  // DeepSpeed imports setuptools without requiring it.
  std::vector<std::string> companions{"torch", "transformers", "accelerate", "setuptools"};
  // A file says all that its user has.
  if (request.form == Form::pins) companions.emplace_back("peft");
  for (const std::string& pin : request.pins) {
    if (package_of(pin) != "python") {
      const bool bare_name = pin.size() == package_of(pin).size();
      (bare_name ? companions : requirements.wanted).push_back(pin);
    } else if (std::string version; RE2::FullMatch(pin, R"((?i)python==(3[\d.]*\d)(?:\.\*)?)", &version)) {
      recipe.pythons = {version};
    } else {
      throw BadInput(fmt::format("'{}': name one Python, as in python==3.12", pin));
    }
  }
  const auto written = [&](const char* name, const std::vector<std::string>& lines) {
    const std::string text = fmt::format("{}\n", fmt::join(lines, "\n"));
    write_file(folder / name, text);
    recipe.text += text;
    return folder / name;
  };
  written("companions.txt", companions);
  recipe.wanted.push_back(written("requirements.txt", requirements.wanted));
  if (!requirements.constraints.empty())
    recipe.options.insert(recipe.options.end(),
                          {"--constraints", written("constraints.txt", requirements.constraints)});
  std::ranges::copy(requirements.notes, std::back_inserter(recipe.notes));
  return recipe;
}

}  // namespace tunefork
