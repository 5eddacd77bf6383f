#include "cli/recorder.h"
#include "records/waiver.h"
#include "rehearse/rehearsal.h"

namespace tunefork {

namespace {

Launch read_or_point_on(const RehearsalInput& input) try {
  return read_job(input);
} catch (const BadInput& error) {
  if (input.command.empty() && input.config.empty()) throw;
  throw BadInput(std::string(error.what()) + "\n" + pointer_to_audit);
}

}  // namespace

int rehearse_verb(const RehearsalInput& input, const RunOptions& options) {
  const Launch launch = read_or_point_on(input);
  StackRequest request = requests_of(options).front();
  request.waivers.clear();  // they accept what the suites find, not what this job will meet
  Recorder recorder(options);
  tell("Stack " + request.name);
  const auto on_case = [&](RanCase& ran) {
    apply_waivers(recorder.settings.waivers, ran.result);  // the checks of the data do not pass the engine
    recorder.record(ran, "");
  };
  const RunPlan run_plan{
      {}, recorder.plugin, on_case, {}, [&](StackResult& stack) { recorder.begin(stack); }};
  recorder.add(rehearse(input, launch, request, recorder.settings, run_plan));
  return recorder.conclude();
}

}  // namespace tunefork
