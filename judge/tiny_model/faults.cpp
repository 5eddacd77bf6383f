#include "judge/tiny_model/faults.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <cmath>

#include "judge/judge.h"

namespace tunefork {
namespace {

bool is_finite(const Array& array) {
  return std::ranges::all_of(array.values.read(), [](float value) { return std::isfinite(value); });
}

std::string origin_of(const RankTrace& rank) {
  std::string line;
  RE2::PartialMatch(rank.traceback, R"((?s).*\n  (File "[^\n]*))", &line);
  return rank.exception.substr(0, rank.exception.find(':')) + line;
}

}  // namespace

Verdict failed_claim(Claim claim, Cause cause, const std::string& summary) {
  return {.outcome = Outcome::fail,
          .summary = summary,
          .causes = {name(cause)},
          .claims = {{name(claim), Outcome::fail, summary, {name(cause)}}}};
}

std::optional<Verdict> tiny_model_failure(const Job& job, const RankTrace& rank) {
  std::optional<Verdict> verdict;
  if (rank.ending != Ending::finished) {
    verdict = judge(job, {{rank}, 0});
    RE2::Replace(&verdict->summary, "^Rank 0", "The model");
    verdict->claims = {{name(Claim::finishes), verdict->outcome, verdict->summary, verdict->causes}};
  } else if (!is_finite(rank.outputs.at("logits/0"))) {
    verdict = failed_claim(Claim::logits, Cause::not_finite,
                           "The model's logits are NaN or infinite, so it cannot be trained.");
  } else if (rank.outputs.at("logits/0").values.read() != rank.outputs.at("logits/1").values.read()) {
    verdict =
        failed_claim(Claim::logits, Cause::random_without_dropout,
                     "The model gives the same row different logits each time, although dropout is off.");
  } else if (rank.outputs.contains("balance/0") && !is_finite(rank.outputs.at("balance/0"))) {
    verdict = failed_claim(Claim::gradients, Cause::not_finite,
                           "The model's load-balancing loss is NaN or infinite.");
  } else if (!is_finite(rank.outputs.at("largest_gradient"))) {
    verdict = failed_claim(Claim::gradients, Cause::not_finite,
                           "The model's gradients are NaN or infinite, so it cannot be trained.");
  }
  if (verdict) verdict->notes.emplace_back("This is the tiny model alone, on a CPU, before any training.");
  return verdict;
}

Verdict in_doubt(const Verdict& failure, const std::string& reason) {
  return {.outcome = Outcome::error,
          .summary = fmt::format("Cannot judge: {}. {}", reason, failure.summary),
          .notes = failure.notes,
          .traceback = failure.traceback};
}

bool asks_for_a_package(const RankTrace& rank) {
  return RE2::PartialMatch(rank.exception, R"((?s)^ImportError.*(requires the \S+ library|pip install))");
}

bool misses_a_config_value(const RankTrace& rank) {
  return rank.phase == "being built" &&
         RE2::PartialMatch(rank.exception, "'NoneType'|Config' object has no attribute");
}

bool may_come_from_sizes(const RankTrace& rank) {
  static const RE2 sizes(
      R"((?i)shape|size|\bdim|divisi|stride|out of (range|bounds)|^(Key|Index|Assertion)Error)");
  if (rank.ending != Ending::raised || rank.phase == "reading its config") return false;
  return rank.phase == "being built" || RE2::PartialMatch(rank.exception, sizes);
}

bool cannot_run_on_shapes(const RankTrace& rank) {
  return RE2::PartialMatch(rank.exception,
                           R"((?i)\bmeta\b|data.dependent|flash.?att|^(NotImplemented|Import)Error)");
}

bool raise_alike(const RankTrace& one, const RankTrace& other) {
  return one.ending == Ending::raised && other.ending == Ending::raised && origin_of(one) == origin_of(other);
}

}  // namespace tunefork
