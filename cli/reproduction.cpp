#include "cli/reproduction.h"

#include <fmt/format.h>

#include <algorithm>

#include "cli/options.h"
#include "gate/repro/repro.h"
#include "judge/causes/causes.h"
#include "judge/claims.h"
#include "reports/wording.h"

namespace tunefork {
namespace {

Sighting sighting_of(const Stack& stack, const Verdict& verdict) {
  Sighting sighting{versions_of({.packages = stack.packages, .sources = stack.sources}),
                    {redacted(printable(verdict.summary))}};
  for (const std::string& cause : verdict.causes)
    sighting.lines.push_back(fmt::format("Cause: {}.", title_of(find_cause(cause).value())));
  if (!verdict.passes_with.empty()) sighting.lines.push_back("Passes with: " + verdict.passes_with);
  sighting.has_wrong_rows = std::ranges::any_of(verdict.claims, [](const JudgedClaim& claim) {
    return claim.id == name(Claim::rows) && claim.outcome == Outcome::fail;
  });
  return sighting;
}

}  // namespace

Reproduction reproduce(Engine& engine, Case entry, const CaseResult& result, const fs::path& file) {
  entry.job = engine.resolved(entry.job);
  engine.plan_for({});
  const Stack& stack = engine.runner().stack();
  try {
    write_file(file, reproducer(entry, sighting_of(stack, result.verdict), file.filename()));
  } catch (const CannotJudge& error) {
    throw BadInput(error.what());
  }
  tell("Running " + file.string());
  const Finished ran = run_reproducer(entry.job, stack, file);
  return {entry.job, ran, disagreement(result.verdict, ran)};
}

}  // namespace tunefork
