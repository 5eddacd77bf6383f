#include "audit/finding.h"

#include <algorithm>
#include <cmath>

namespace tunefork::audit {

const char* title_of(Requirement requirement) {
  using enum Requirement;
  switch (requirement) {
    case finishes: return "The program takes its steps without crashing or hanging";
    case strategy: return "The sharding that the program asks for is the one that runs";
    case copies: return "Data passes intact between the GPUs that hold the model";
    case forward: return "Each document's forward pass is that of the document alone";
    case targets: return "Each token's target is the next token, and each row's its own class";
    case labels: return "The right tokens are trained on";
    case gradients: return "The gradient is that of the loss, over all micro-batches and ranks";
    case objective:
      return "The loss of DPO, ORPO, KTO, GRPO or a reward model is the one that its config asks for";
    case loss_weights: return "The loss does not depend on how rows are split among micro-batches and ranks";
    case clipping: return "The whole gradient is clipped once, just before the update";
    case updates: return "The optimizer updates whatever has a gradient, and nothing else";
    case schedule: return "The learning rate's schedule keeps pace with the optimizer";
    case ranks_agree: return "All ranks have the same weights";
    case rows: return "Ranks, workers and epochs do not repeat each other's rows";
    case saved: return "What the program saves is what it trained";
  }
  __builtin_unreachable();
}

void Findings::fails(Requirement requirement, Fault fault, Outcome how) {
  Judged& own = judged[requirement];
  own.outcome = how;
  if (std::ranges::count(own.faults, fault.cause, &Fault::cause) == 0) own.faults.push_back(std::move(fault));
}

void Findings::cannot_judge(Requirement requirement, const std::string& why) {
  Judged& own = judged[requirement];
  if (!own.why_not.empty()) return;
  if (own.outcome == Outcome::pass) own.outcome = Outcome::error;
  const std::size_t end = why.find('\n');
  own.why_not = why.substr(0, end);
  if (end != std::string::npos && own.traceback.empty()) own.traceback = why.substr(end + 1);
}

void Findings::remark(const std::string& sentence) {
  if (std::ranges::count(remarks, sentence) == 0) remarks.push_back(sentence);
}

void Findings::measured(Requirement requirement, Evidence evidence) {
  Evidence& kept = judged[requirement].evidence;
  evidence.comparisons += kept.comparisons;
  if (!std::isfinite(evidence.error)) evidence.error = 1;  // which JSON could not hold
  if (kept.comparisons == 0 || evidence.error * kept.tolerance > kept.error * evidence.tolerance)
    kept = evidence;
  kept.comparisons = evidence.comparisons;
}

}  // namespace tunefork::audit
