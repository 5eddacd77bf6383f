// Crashes, hangs and refusals.
#include <fmt/format.h>

#include <algorithm>

#include "judge/checks.h"
#include "records/errors.h"
#include "records/refusal.h"

namespace tunefork {
namespace {

using Phrases = std::vector<std::string_view>;

bool mentions_any(std::string_view text, const Phrases& phrases) {
  return std::ranges::any_of(phrases,
                             [&](auto phrase) { return text.find(phrase) != std::string_view::npos; });
}

// A crash is known by what its exception says and by a place in its traceback. The first that fits is named.
struct Signature {
  const char* cause;
  Phrases says;
  Phrases where{""};
  bool applies = true;  // to this job
};

std::string cause_of(const Job& job, const RankTrace& rank) {
  const Phrases two_devices{"Expected all tensors to be on the same device",
                            "same device as the indexed tensor", "to have the same device"};
  const bool prefix = job.adapter.method == Method::prefix;
  const std::vector<Signature> signatures{
      {"count-on-another-device", two_devices, {"/ num_items_in_batch"}},
      {"labels-on-another-device", two_devices, {"cross_entropy", "mse_loss", "in __call__\n    nll_loss"}},
      {"unmapped-buffer", two_devices, {"inv_freq"}},
      {"tensors-on-two-devices", two_devices},
      {"dispatch-joins-unequal-batches",
       {"Sizes of tensors must match", "batches of different size"},
       {"accelerate/data_loader.py"}},
      {"unsharded-gradient",
       {"must match the size of tensor", "doesn't match the broadcast shape", "must have the same"},
       {"torch/optim/"}},
      {"checkpointing-cuts-gradients", {"does not require grad and does not have a grad_fn"}},
      {"smoothing-ignores-prompt", {"must match the size of tensor"}, {"masked_fill_(padding_mask"}},
      {"prompt-saved-on-one-rank", {""}, {"get_prompt_embedding_to_save"}},
      {"unsharded-gradient", {"Expects tensor to be sharded"}},
      {"count-cannot-be-scattered", {"at least a 1-dimensional tensor"}, {"scatter_gather.py"}},
      {"no-sync-under-zero", {"no_sync context manager"}},
      {"tied-weights-in-two-units", {"is shared with a parameter already managed"}},
      {"wraps-a-container", {"does not support containers"}},
      {"sharded-meets-whole", {"mixed torch.Tensor and DTensor"}},
      {"reads-partitioned-weight", {"'weight' must be 2-D"}},
      {"checkpointing-drops-prefix",
       {"size of tensor", "size of the tensor"},
       {""},
       prefix && job.checkpointing != Checkpointing::off},
      {"prefix-misfits-cache", {"Sizes of tensors must match"}, {"cache_utils.py"}, prefix},
      {"prefix-is-no-cache", {"'tuple' object has no attribute"}, {"past_key_value"}, prefix},
      {"prompt-classifier-not-built",
       {"add_adapter() got an unexpected keyword", "has no attribute 'modules_to_save'"},
       {"peft_model.py"},
       job.head != Head::causal && uses_virtual_tokens(job.adapter)},
      {"labels-column-dropped", {"did not return a loss"}},
      {"labels-misfit-logits", {"to match target batch_size"}},
      {"resume-rejects-prompt", {"'method' has no len()"}, {"_load_from_checkpoint"}},
      {"zero3-counter-missing", {"no attribute 'ds_grads_remaining'"}},
      {"schedule-misfits-groups", {"zip() argument 2 is longer"}, {"torch/optim/lr_scheduler.py"}},
      {"four-bit-repacked", {"in-place operation"}, {"in matmul_4bit\n    result += bias"}},
      {"device-side-assert", {"device-side assert"}},
      {"out-of-memory", {"out of memory", "can't allocate memory", "MemoryError", "std::bad_alloc"}},
  };
  for (const Signature& signature : signatures) {
    if (signature.applies && mentions_any(rank.exception, signature.says) &&
        mentions_any(rank.traceback, signature.where))
      return signature.cause;
  }
  return unexplained;
}

bool any_update(const Trace& trace) {
  return std::ranges::any_of(trace.ranks, [](const RankTrace& rank) {
    return !rank.steps.empty() || rank.engagement.optimized > 0;
  });
}

std::string first_line(const std::string& text) {
  constexpr std::size_t longest = 300;
  std::string line = text.substr(0, std::min(text.find('\n'), longest));
  return line.size() == longest ? line + "..." : line;
}

// What ended the job without being the stack's fault.
std::optional<std::string> trouble_of_the_machine(const Trace& trace) {
  for (std::size_t index = 0; index < trace.ranks.size(); ++index) {
    const RankTrace& rank = trace.ranks[index];
    if (rank.ending == Ending::killed)
      return fmt::format("rank {} was killed from outside, perhaps for want of memory", index);
    if (is_about_a_full_disk(rank.exception))
      return fmt::format("rank {} found the disk full: {}", index, first_line(rank.exception));
  }
  return std::nullopt;
}

}  // namespace

std::optional<Verdict> judge_ending(const Job& job, const Trace& trace) {
  const std::optional<Refusal> refusal = refusal_of(job);
  const auto unfinished = std::ranges::find_if(
      trace.ranks, [](const RankTrace& rank) { return rank.ending != Ending::finished; });
  if (unfinished == trace.ranks.end()) {
    if (!refusal || !refusal->required) return std::nullopt;
    return Verdict{Outcome::fail,
                   fmt::format("The stack trained on {} without an error.", refusal->what),
                   {"bad-id-accepted"}};
  }

  if (const std::optional<std::string> trouble = trouble_of_the_machine(trace))
    return Verdict{Outcome::error, fmt::format("Cannot judge: {}.", *trouble)};

  const int first = trace.first_failure.value_or(unfinished - trace.ranks.begin());
  const RankTrace& rank = trace.ranks.at(first);
  const std::string when = rank.phase == "training"
                               ? fmt::format("in step {}", rank.steps.size() + 1)
                               : "while " + (rank.phase.empty() ? "starting" : rank.phase);
  Verdict verdict{.outcome = Outcome::crash, .traceback = rank.traceback};
  if (rank.ending == Ending::broken) {
    verdict.outcome = Outcome::error;
    verdict.summary =
        fmt::format("The driver failed on rank {} {}: {}", first, when, first_line(rank.exception));
  } else if (rank.ending == Ending::hung || rank.ending == Ending::stopped) {
    verdict.outcome = Outcome::hang;
    verdict.summary = fmt::format("Rank {} was still running at the time-out, {}.", first, when);
    // Any of them may be the one that the others wait for.
    verdict.traceback.clear();
    for (std::size_t i = 0; i < trace.ranks.size(); ++i) {
      if (trace.ranks[i].ending == Ending::hung)
        verdict.traceback += fmt::format("Rank {}:\n{}\n", i, trace.ranks[i].traceback);
    }
    const bool waiting = mentions_any(verdict.traceback, {"distributed_c10d.py"});
    const std::string known = cause_of(job, {.traceback = verdict.traceback});
    verdict.causes = {known == unexplained && waiting ? "collective-never-completes" : known};
  } else if (rank.ending == Ending::died) {
    verdict.summary = fmt::format("Rank {} died with {} {}.", first, rank.exception, when);
    verdict.causes = {cause_of(job, rank)};
  } else if (refusal && mentions_any(rank.exception, refusal->says) && !any_update(trace)) {
    return Verdict{
        .outcome = Outcome::pass,
        .summary = fmt::format("Refused {} before any update: {}", refusal->what, first_line(rank.exception)),
        .evidence = {.comparisons = 1}};
  } else {
    verdict.summary = fmt::format("Rank {} raised {}: {}", first, when, first_line(rank.exception));
    verdict.causes = {cause_of(job, rank)};
  }
  return verdict;
}

}  // namespace tunefork
