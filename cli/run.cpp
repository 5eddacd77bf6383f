#include <fmt/format.h>

#include "cli/recorder.h"
#include "engine/shards.h"

namespace tunefork {
namespace {

// What --out holds. Throws, and so leaves it alone, unless all of it can be part of this run.
Results results_to_resume(const RunOptions& options, const std::vector<StackRequest>& requests) {
  const fs::path file = fs::path(options.out) / "results.json";
  if (!fs::exists(file)) return {};
  Results earlier = read_results(file);
  std::erase_if(earlier.stacks, [](const StackResult& stack) { return stack.cases.empty(); });
  if (earlier.stacks.empty()) return {};
  std::set<std::string> setups;
  for (const StackRequest& request : requests)
    setups.insert(Engine(request, settings_of(options), {}).setup(options.plugin));
  for (const StackResult& stack : earlier.stacks) {
    if (!earlier.gate && setups.contains(stack.setup) && stack.shards == shards_of(options.selection))
      continue;
    throw BadInput(
        fmt::format("cannot resume {}: its stack '{}' ran with other packages, GPUs, options or another "
                    "build of tunefork. "
                    "Repeat that run's options, or leave out --resume to replace it",
                    file.string(), stack.name));
  }
  return earlier;
}

int run_cases(const std::vector<Case>& cases, const RunOptions& options, const Discovery& discover = {},
              const std::vector<std::string>& notes = {}) {
  const std::vector<StackRequest> requests = requests_of(options);
  Recorder recorder(options,
                    [&] { return options.resume ? results_to_resume(options, requests) : Results{}; });
  for (const StackRequest& request : requests) {
    if (interrupted()) break;
    StackResult stack = recorder.try_stack(request, cases, discover);
    stack.notes.insert(stack.notes.end(), notes.begin(), notes.end());
    recorder.add(std::move(stack));
  }
  return recorder.conclude();
}

}  // namespace

int run_verb(const RunOptions& options) {
  const Selection& selection = options.selection;
  return run_cases(cases_of(selection), options, [&](const ModelTypes& offered) {
    return cases_in(shards_of(selection),
                    select_new_cases(profile_named(profile_of(selection)), selection.cases, offered));
  });
}

int model_verb(const std::string& path, const RunOptions& options) {
  const fs::path file = fs::is_directory(path) ? fs::path(path) / "config.json" : fs::path(path);
  const std::string config = read_text(file);
  std::vector<Case> cases;
  try {
    cases = cases_of_config(config);
  } catch (const BadInput& error) {
    throw BadInput(fmt::format("{} is no model's config: {}", file.string(), error.what()));
  }
  std::vector<std::string> notes;
  if (config.find("\"auto_map\"") != std::string::npos)
    notes.emplace_back(
        "The config names its own code (auto_map), which was not run. These results are for transformers' "
        "own model of that type, and say nothing about trust_remote_code=True.");
  return run_cases(cases, options, {}, notes);
}

}  // namespace tunefork
