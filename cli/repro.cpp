#include "gate/repro/repro.h"

#include <fmt/format.h>

#include "cli/options.h"
#include "cli/reproduction.h"
#include "reports/wording.h"

namespace tunefork {

int repro_verb(const std::string& id, const std::string& file, const RunOptions& options) {
  const std::vector<Case> cases = select_cases(Profile::full, {id});
  if (cases.size() > 1)
    throw BadInput(fmt::format("'{}' matches {} cases, and a reproducer is of one", id, cases.size()));
  const Case& entry = cases.front();
  if (entry.job.task == Task::collect_natively)
    throw BadInput(fmt::format("{} runs no Python; 'tunefork run --case' repeats it", entry.id));
  if (fs::is_directory(file))
    throw BadInput(fmt::format("--out is the file to write, and {} is a folder", file));

  Engine engine(requests_of(options).front(), settings_of(options), cases);
  tell("Running " + entry.id);
  const CaseResult result = engine.run_case(entry).result;
  const Outcome outcome = result.verdict.outcome;
  if (outcome != Outcome::pass && !is_failure(outcome))
    throw CannotJudge(fmt::format("{}: {}", entry.id, result.verdict.summary));

  const auto [job, ran, doubt] = reproduce(engine, entry, result, file);
  fmt::print("{} {}: {}\n", label_of(result), entry.id, without_secrets(printable(result.verdict.summary)));
  fmt::print("Wrote {}. Launch it with the stack's Python:\n  {}\n", file, launch_line(job, file));
  if (job.devices == Devices::virtual_gpus)
    fmt::print("It needs real GPUs, and has run here on virtual ones.\n");
  if (!doubt.empty())
    throw CannotJudge(
        fmt::format("the file is written, but {}. It ends with:\n{}", doubt,
                    last_lines(ran.output.substr(0, ran.output.find("elastic/multiprocessing/api.py")), 25)));
  fmt::print("{}\n", is_failure(outcome) ? "It shows the defect on this stack."
                                         : "The case passes on this stack, and so does the file.");
  return 0;
}

}  // namespace tunefork
