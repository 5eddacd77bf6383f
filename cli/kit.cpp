#include <fmt/format.h>

#include "base/text.h"
#include "cli/recorder.h"
#include "engine/kit/judge.h"
#include "reports/safe_text.h"

namespace tunefork {

int pack_verb(const RunOptions& options) {
  const Selection& selection = options.selection;
  const std::vector<Case> cases = cases_of(selection);
  const KitRequest request{profile_of(selection), selection.cases, devices_named(options.devices),
                           options.seed};
  const auto bytes = static_cast<double>(pack_kit(cases, request, options.out, tell));
  fmt::print(
      "Packed {} into {} ({:.1f} MiB). Copy that folder to the machine to test, and run there, with the "
      "Python that you train with:\n    python KIT/record.py --out TRACES\n",
      counted(std::ssize(cases), "case"), printable(options.out), bytes / (1 << 20));
  return 0;
}

int judge_verb(const std::string& kit_folder, const std::string& traces, const RunOptions& options) {
  Recorder recorder(options);
  const Kit kit = open_kit(kit_folder);
  if (!fs::is_directory(traces))
    throw BadInput(fmt::format("{} is no folder; give the one that record.py wrote", traces));
  recorder.results.seed = kit.request.seed;
  std::size_t judged = 0;
  const auto on_case = [&](RanCase& ran) {
    recorder.record(ran, fmt::format("[{}/{}] ", ++judged, kit.cases.size()));
  };
  recorder.add(judge_kit(kit, traces,
                         {options.expected_gpus, recorder.settings.waivers, on_case,
                          [&](StackResult& stack) { recorder.begin(stack); }}));
  return recorder.conclude();
}

}  // namespace tunefork
