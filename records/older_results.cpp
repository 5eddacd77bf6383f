#include "records/older_results.h"

#include <re2/re2.h>

#include <algorithm>
#include <array>

namespace tunefork {
namespace {

bool is_one_of(std::string_view text, std::initializer_list<std::string_view> texts) {
  return std::ranges::count(texts, text) > 0;
}

bool makes_claim(const Verdict& verdict, std::string_view id) {
  return std::ranges::count(verdict.claims, id, &JudgedClaim::id) > 0;
}

// Empty for a sentence that tells no fault, or whose claim is the only one of its kind in a case.
std::string claim_told_by(const std::string& sentence) {
  struct Opening {
    const char* claim;
    RE2 pattern;
  };
  static const std::array<Opening, 17> openings{{
      {"offload", R"(\S+ did not engage .*nothing is offloaded)"},
      {"strategy", R"(\S+ did not engage|Rank \d+ (frees its weights|shards over))"},
      {"precision", R"(Rank \d+ computes in)"},
      {"attention", R"(Rank \d+ uses \S+ attention)"},
      {"checkpointing", "The first layer is never recomputed"},
      {"start", R"(\S+ (should train|trains), and|The output head is no longer|Rank \d+ starts from)"},
      {"schedule", R"(Step \d+ has a learning rate)"},
      {"loss-scaling", "Step 1 overflowed|Every step was skipped"},
      {"gradients", "Gradients "},
      {"logits", "Logits "},
      {"logs", R"(Step \d+ trains correctly)"},
      {"updates", R"(Updates |Step \d+ made |The weights of rank)"},
      {"final-weights", "The run's updates "},
      {"ranks-agree", "Ranks 0 and "},
      {"evaluation", R"(The evaluation loss|Predictions |\d+ rows? gave)"},
      {"frozen", "A frozen weight changed"},
      {"reload", "Saved and loaded again|The (merged|reloaded) model's"},
  }};
  for (const Opening& opening : openings) {
    std::string_view rest = sentence;
    if (RE2::Consume(&rest, opening.pattern)) return opening.claim;
  }
  return sentence.starts_with("After resuming") || sentence.starts_with("The resumed run") ? "resume" : "";
}

// The sentence of each claim that failed.
std::map<std::string, std::string> faults_told_by(const Verdict& older, const Verdict& newer) {
  if (!is_failure(older.outcome)) return {};
  if (older.outcome != Outcome::fail) return {{"finishes", older.summary}};
  std::string first = claim_told_by(older.summary);
  for (const char* id : {"delivery", "refusal", "rows", "evaluation", "shuffling", "resume"}) {
    if (first.empty() && makes_claim(newer, id)) first = id;
  }
  std::map<std::string, std::string> faults{{first, older.summary}};
  for (const std::string& note : older.notes) {
    // Of checkpointing, the same sentence was a mere note where a case did not depend on it.
    if (const std::string claim = claim_told_by(note); !is_one_of(claim, {"", "checkpointing"}))
      faults.emplace(claim, note);
  }
  return faults;
}

// For a claim that the older verdict tells no fault of.
bool was_judged(const JudgedClaim& claim, const CaseResult& older, const Verdict& newer,
                const std::map<std::string, std::string>& faults) {
  const std::string& id = claim.id;
  if (id == "finishes") return true;
  if (faults.contains("finishes") || is_one_of(id, {"tf32", "optimizer-kernel", "dropout"})) return false;
  if (id == "offload" && older.devices == "cpu") return false;
  // A skipped step was taken on trust, unless none or all were skipped.
  const auto was_known = [](const std::string& cause) {
    return is_one_of(cause, {"overflow-not-skipped", "weights-do-not-move"});
  };
  if (id == "loss-scaling" && std::ranges::none_of(claim.causes, was_known)) return false;

  // A fault in any of these ended the judging.
  for (const char* early : {"strategy", "offload", "precision", "attention", "checkpointing"}) {
    if (id == early) return true;
    if (faults.contains(early)) return false;
  }
  const bool trained_wrongly = std::ranges::any_of(
      faults, [](const auto& fault) { return !is_one_of(fault.first, {"resume", "reload", "shuffling"}); });
  if (is_one_of(id, {"resume", "reload", "shuffling"})) return !trained_wrongly;
  if (!trained_wrongly) return !makes_claim(newer, "resume") && !makes_claim(newer, "shuffling");
  if (id == "start") return true;
  // Without any comparison, the model or the rows were beyond replaying.
  if (older.verdict.evidence.quantity.empty()) return false;
  if (is_one_of(id, {"logits", "logs"})) return !faults.contains("gradients");
  return !is_one_of(id, {"ranks-agree", "evaluation"});
}

}  // namespace

bool names_claims(const StackResult& stack) {
  return std::ranges::any_of(stack.cases,
                             [](const CaseResult& result) { return !result.verdict.claims.empty(); });
}

std::vector<JudgedClaim> claims_judged_by(const CaseResult& older, const Verdict& newer) {
  const Verdict& verdict = older.verdict;
  const std::map<std::string, std::string> faults = faults_told_by(verdict, newer);
  std::vector<JudgedClaim> judged;
  for (const JudgedClaim& claim : newer.claims) {
    if (faults.contains(claim.id)) {
      judged.push_back({claim.id, verdict.outcome, faults.at(claim.id), verdict.causes,
                        first_error_of(verdict, claim.id)});
    } else if (was_judged(claim, older, newer, faults)) {
      judged.push_back({claim.id, Outcome::pass});
    }
  }
  return judged;
}

double first_error_of(const Verdict& verdict, const std::string& claim) {
  const Evidence& evidence = verdict.evidence;
  const std::string& quantity = evidence.quantity;
  const bool belongs =
      (quantity == "gradient" && claim == "gradients") ||
      (quantity == "update" && is_one_of(claim, {"updates", "final-weights"})) ||
      (quantity == "logits" && is_one_of(claim, {"logits", "evaluation", "reload"})) ||
      (quantity == "saved weights" && claim == "reload") ||
      (is_one_of(quantity, {"weights", "gradients", "updates", "final weights"}) && claim == "resume");
  return belongs && evidence.error > evidence.tolerance ? evidence.error : 0;
}

bool stopped_within(const JudgedClaim& older) {
  return is_one_of(older.id, {"resume", "reload", "evaluation"}) ||
         std::ranges::count(older.causes, "gradient-missing") > 0;
}

bool needs_gpus_now(const CaseResult& older, const CaseResult& newer) {
  return older.devices == "cpu" && newer.verdict.summary.starts_with("Not run: offloading");
}

}  // namespace tunefork
