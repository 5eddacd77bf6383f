#include "stacks/recipe.h"

#include <fmt/ranges.h>
#include <re2/re2.h>

#include <algorithm>

#include "base/errors.h"
#include "stacks/forms.h"
#include "stacks/locks.h"
#include "stacks/pyproject.h"
#include "stacks/stack_file.h"
#include "stacks/uv_project.h"

namespace tunefork {
namespace {

std::string found_in(const std::string& text, const RE2& pattern) {
  std::string found;
  RE2::PartialMatch(text, pattern, &found);
  return found;
}

std::vector<std::string> pythons_beside(const fs::path& file) {
  const fs::path named = file.parent_path() / ".python-version";
  const std::string version = found_in(fs::exists(named) ? read_text(named) : "", R"((3\.\d+))");
  return version.empty() ? all_pythons() : std::vector{version};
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

bool is_conda_torch(const std::string& package) {
  return package == "pytorch" || package == "pytorch-cpu" || package == "pytorch-gpu";
}

// "conda-forge::pytorch=2.5=cpu*" as "torch==2.5.*". What pip cannot say is left out.
std::string in_terms_of_pip(const std::string& specification) {
  const std::string package = conda_package_of(specification);
  const std::string name = is_conda_torch(package) ? "torch" : package;
  const std::string version =
      found_in(specification, R"(^(?:.*::)?[\w.-]+?(?:\s*==?\s*|\s+)(\d+(?:\.\d+)*)(?:\.?\*)?(?:[= ]|$))");
  return version.empty()
             ? name + found_in(specification, R"(^(?:.*::)?[\w.-]+\s*((?:(?:[<>]=?|!=)\d[\d.]*,?)+)$)")
             : fmt::format("{}=={}.*", name, version);
}

// The entries of a YAML list, each on the line that it has in the file if it has one of its own.
std::string on_their_lines(const std::vector<std::string>& entries, const std::string& text) {
  std::string placed;
  std::size_t at = std::min(text.find("pip:"), text.size());
  std::ptrdiff_t line = 0;
  for (const std::string& entry : entries) {
    if (const std::size_t found = text.find(entry, at); found != std::string::npos) at = found;
    for (const auto own = std::count(text.begin(), text.begin() + at, '\n'); line < own; ++line)
      placed += '\n';
    placed += entry + '\n';
    line += 1 + std::ranges::count(entry, '\n');
  }
  return placed;
}

Requirements take_conda_file(const fs::path& path, bool for_gpus, Recipe& recipe) {
  const EnvironmentFile file = read_environment_file(path);
  take_conda_packages(file, for_gpus, recipe);
  for (const std::string& specification : recipe.conda.specifications) {
    const std::string pin = in_terms_of_pip(specification);
    if (is_under_test(package_of(pin))) recipe.conda_lines.push_back({pin, path, ", for conda"});
  }
  return flattened(on_their_lines(file.pip, read_text(path)), path);
}

Requirements take_project(const StackRequest& request, Recipe& recipe) {
  Project project = read_project(request.path, request.extras, recipe.folder);
  recipe.wanted = project.files;
  recipe.options = project.options;
  // Its sources may name builds and packages that the lines do not.
  if (!project.files.empty()) recipe.text = read_text(request.path);
  for (const fs::path& lock : locks_in(request.path.parent_path())) {
    project.requirements.notes.push_back(
        fmt::format("The versions in {} were not read, since the stack is {}.", lock.filename().string(),
                    request.path.filename().string()));
  }
  return project.requirements;
}

Requirements take_file(const StackRequest& request, bool for_gpus, Recipe& recipe) {
  // pip and Poetry take the best release of all indexes, and uv that of the first index that has the package.
  if (request.form != Form::uv_lock) recipe.options = {"--index-strategy", "unsafe-best-match"};
  switch (request.form) {
    case Form::requirements: return flattened(read_text(request.path), request.path);
    case Form::project: return take_project(request, recipe);
    case Form::uv_lock: return read_uv_lock(request.path, request.extras, recipe.folder);
    case Form::poetry_lock: return read_poetry_lock(request.path, request.extras);
    case Form::pylock: return read_pylock(request.path, request.extras);
    case Form::conda: return take_conda_file(request.path, for_gpus, recipe);
    case Form::pins:
    case Form::environment: break;
  }
  return {};
}

// Narrows the recipe's Pythons to a range, unless .python-version has chosen.
void take_python_range(const std::string& range, Recipe& recipe) {
  if (fs::exists(recipe.source.parent_path() / ".python-version") && recipe.pythons.size() == 1) return;
  std::erase_if(recipe.pythons, [&](const std::string& python) { return !admits_python(range, python); });
  if (recipe.pythons.empty())
    throw BadInput(
        fmt::format("{} requires Python {}, and stacks have 3.9 to 3.14", recipe.source.string(), range));
}

fs::path write_lines(const char* name, Lines lines, Recipe& recipe) {
  std::string text;
  for (Line& line : lines) {
    recipe.text += line.text + "\n";
    // Only a requirement gives way to the override that takes the index's own build.
    if (name != std::string_view("requirements.txt") && !device_builds(line.text).empty())
      RE2::Replace(&line.text, R"(\+[\w.]+)", "");
    text += line.text + "\n";
  }
  write_file(recipe.folder / name, text);
  recipe.written[name] = std::move(lines);
  return recipe.folder / name;
}

}  // namespace

const std::vector<std::string>& all_pythons() {
  static const std::vector<std::string> pythons{"3.12", "3.11", "3.13", "3.10", "3.14", "3.9"};
  return pythons;
}

std::string conda_package_of(const std::string& specification) {
  const std::size_t channel = specification.find("::");
  return package_of(specification.substr(channel == std::string::npos ? 0 : channel + 2));
}

bool comes_from_conda(const Recipe& recipe, const std::string& package) {
  return std::ranges::any_of(recipe.conda.specifications, [&](const std::string& specification) {
    const std::string name = conda_package_of(specification);
    return name == package || (package == "torch" && is_conda_torch(name));
  });
}

Recipe write_recipe(const StackRequest& request, bool for_gpus, const fs::path& folder) {
  Recipe recipe{.folder = folder,
                .companions = folder / "companions.txt",
                .dated = !request.pins.empty() && request.held.empty(),
                .source = request.path};
  Requirements& requirements = recipe.read;
  if (request.form != Form::pins) {
    recipe.pythons = pythons_beside(request.path);
    take_python_range(found_in(read_text(request.path), R"re((?m)^requires-python\s*=\s*["']([^"']+))re"),
                      recipe);
    requirements = take_file(request, for_gpus, recipe);
    if (!requirements.python.empty()) take_python_range(requirements.python, recipe);
  }
  if (request.form == Form::requirements && requirements.wanted.empty())
    throw BadInput(fmt::format("{} names no package", request.argument));
  if (!for_gpus) {
    // PyTorch's indexes have nothing that a CPU build from conda-forge needs.
    std::erase_if(requirements.wanted, [](const Line& line) {
      return RE2::PartialMatch(
          line.text,
          R"(^(-i|-f|--index-url|--extra-index-url|--find-links)\b.*/whl/(nightly/|test/)?(cu\d|cpu|rocm|torch))");
    });
  }

  // DeepSpeed imports setuptools without requiring it.
  Lines companions{{"torch"}, {"transformers"}, {"accelerate"}, {"setuptools"}};
  // A file says all that its user has.
  if (request.form == Form::pins) companions.push_back({"peft"});
  for (const std::string& pin : request.pins) {
    if (package_of(pin) != "python") {
      const bool bare_name = pin.size() == package_of(pin).size();
      (bare_name ? companions : requirements.wanted).push_back({pin});
    } else if (std::string version; RE2::FullMatch(pin, R"((?i)python==(3[\d.]*\d)(?:\.\*)?)", &version)) {
      recipe.pythons = {version};
    } else {
      throw BadInput(fmt::format("'{}': name one Python, as in python==3.12", pin));
    }
  }
  write_lines("companions.txt", companions, recipe);
  // First, so that uv meets a bad line before it builds a project.
  recipe.wanted.insert(recipe.wanted.begin(), write_lines("requirements.txt", requirements.wanted, recipe));
  Arguments& options = recipe.options;
  if (!requirements.constraints.empty())
    options = options +
              Arguments{"--constraints", write_lines("constraints.txt", requirements.constraints, recipe)};
  if (!requirements.overrides.empty())
    options =
        options + Arguments{"--overrides", write_lines("own-overrides.txt", requirements.overrides, recipe)};
  options = options + without_working_folder_pins(folder);
  std::ranges::copy(requirements.notes, std::back_inserter(recipe.notes));
  return recipe;
}

}  // namespace tunefork
