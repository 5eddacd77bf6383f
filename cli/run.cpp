#include <fmt/format.h>

#include "cli/recorder.h"

namespace tunefork {
namespace {

int run_cases(const std::vector<Case>& cases, const RunOptions& options, const Discovery& discover = {}) {
  const std::vector<StackRequest> requests = requests_of(options);
  Recorder recorder(options);
  for (const StackRequest& request : requests) {
    if (!Recorder::is_interrupted()) recorder.add(recorder.try_stack(request, cases, discover));
  }
  return recorder.conclude();
}

}  // namespace

int run_verb(const RunOptions& options) {
  const Selection& selection = options.selection;
  return run_cases(cases_of(selection), options, [&](const ModelTypes& offered) {
    return select_new_cases(profile_named(selection.profile.value_or("smoke")), selection.cases, offered);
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
  return run_cases(cases, options);
}

}  // namespace tunefork
