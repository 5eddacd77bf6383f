#include "gate/replay.h"

#include <fmt/format.h>

#include <algorithm>

#include "cli/recorder.h"
#include "cli/reproduction.h"
#include "reports/wording.h"

namespace tunefork {
namespace {

std::vector<KnownDefect> defects_named(const std::vector<std::string>& ids) {
  std::vector<KnownDefect> defects = read_defects(resource("fixtures/defects.yml"));
  for (const std::string& id : ids) {
    if (std::ranges::count(defects, id, &KnownDefect::id) == 0)
      throw BadInput(fmt::format("'{}' is not a known defect; {} lists their ids", id,
                                 resource("fixtures/defects.yml").string()));
  }
  std::erase_if(defects, [&](const KnownDefect& defect) {
    return !ids.empty() && std::ranges::count(ids, defect.id) == 0;
  });
  return defects;
}

const char* label_of(Detection detection) {
  switch (detection) {
    case Detection::caught: return "caught";
    case Detection::missed: return "**missed**";
    case Detection::unjudged: break;
  }
  return "**not judged**";
}

bool reproduces(const KnownDefect& defect, const CaseResult& result, const Recorder& recorder) {
  const std::vector<Case> cases = select_cases(Profile::full, {defect.case_id});
  Engine engine(parse_stack_argument(defect.stack_with(defect.bad)), recorder.settings, cases);
  return reproduce(engine, cases.front(), result, recorder.out / "reproducers" / (defect.id + ".py"))
      .doubt.empty();
}

}  // namespace

int replay_verb(const std::vector<std::string>& ids, const RunOptions& options) {
  const std::vector<KnownDefect> defects = defects_named(ids);
  Recorder recorder(options);
  std::map<std::string, StackResult> results;
  for (const auto& [pins, cases] : stacks_for(defects))
    results[pins] = recorder.trial_of(select_cases(Profile::full, cases))(parse_stack_argument(pins));
  recorder.finish();

  std::map<Detection, int> counts;
  fmt::print("| defect | package | result | evidence |\n|---|---|---|---|\n");
  for (const KnownDefect& defect : defects) {
    const Replayed found = replayed(
        defect, results, [&](const CaseResult& result) { return reproduces(defect, result, recorder); });
    ++counts[found.detection];
    fmt::print("| `{}` | {} | {} | {} |\n", defect.id, defect.package, label_of(found.detection),
               printable(redacted(found.words)));
  }
  fmt::print("\nCaught {} of {}.\n", counts[Detection::caught], defects.size());
  return counts[Detection::missed] > 0 ? 1 : counts[Detection::unjudged] > 0 ? 125 : 0;
}

}  // namespace tunefork
