#include "rehearse/scaled_down/remedies.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "rehearse/scaled_down/cases.h"

namespace tunefork {

std::vector<Remedy> remedies_for(const ScaledDownJob& plan, const std::vector<std::string>& causes) {
  std::vector<Remedy> remedies;
  const auto offer = [&](bool applies, const std::string& bears_on, const std::string& words,
                         const auto& change) {
    const auto fits = [&](const std::string& cause) {
      return RE2::FullMatch(cause, bears_on + "|unexplained");
    };
    if (applies && std::ranges::any_of(causes, fits)) change(remedies.emplace_back(words, plan).plan);
  };
  const Job& job = plan.job;
  const Epoch epoch = epoch_of(plan);
  const std::string at_epoch_end =
      "unsharded-gradient|epoch-floor|.*window.*|drop-last-ignored|collective-never-completes|ranks-(out-of-"
      "step|not-synchronised)|resume-miscounts-steps";

  const std::int64_t group = epoch.global_batch() * epoch.accumulation;
  const std::int64_t more = (epoch.rows / group + 1) * group;
  const std::string counts = !plan.rows      ? ""
                             : more == group ? fmt::format(", such as {}", more)
                                             : fmt::format(", such as {} or {}", more - group, more);
  offer(epoch.rows % group != 0, at_epoch_end + "|dispatch-.*",
        fmt::format("a number of rows that divides by {}{}", group, counts),
        [&](ScaledDownJob& changed) { changed.rows = more; });
  offer(job.loader.pad_to == 0, "dispatch-.*|pools-padding", "every batch padded to the same length",
        [](ScaledDownJob& changed) { changed.job.loader.pad_to = 16; });
  offer(job.loader.padding == Side::left, "padding-.*|pools-.*", "padding on the right",
        [](ScaledDownJob& changed) { changed.job.loader.padding = Side::right; });
  offer(job.loader.padding == Side::right && job.objective.head != Head::causal, "pools-.*",
        "padding on the left", [](ScaledDownJob& changed) { changed.job.loader.padding = Side::left; });
  offer(job.model.checkpointing != Checkpointing::off &&
            job.model.checkpointing != Checkpointing::non_reentrant,
        "checkpointing-.*|gradient-missing", "gradient_checkpointing_kwargs={'use_reentrant': False}",
        [](ScaledDownJob& changed) { changed.job.model.checkpointing = Checkpointing::non_reentrant; });
  offer(job.accumulation > 1,
        at_epoch_end + "|mean-of-means|not-divided|divided-twice|no-sync-under-zero|last-micro-batch-only",
        "gradient_accumulation_steps=1", [](ScaledDownJob& changed) { changed.job.accumulation = 1; });
  offer(job.objective.label_smoothing > 0,
        "smoothing-.*|not-divided|mean-of-means|rank-mean|times-ranks|labels-not-shifted",
        "label_smoothing_factor=0",
        [](ScaledDownJob& changed) { changed.job.objective.label_smoothing = 0; });
  offer(job.objective.average_tokens != false && replicas(job.layout) > 1, "times-ranks|count-.*",
        "average_tokens_across_devices=False",
        [](ScaledDownJob& changed) { changed.job.objective.average_tokens = false; });
  offer(job.model.checkpointing != Checkpointing::off, "checkpointing-.*", "gradient_checkpointing=False",
        [](ScaledDownJob& changed) { changed.job.model.checkpointing = Checkpointing::off; });
  offer(job.sharding.sharded_checkpoint, "resume-loses-.*", "fsdp_state_dict_type=FULL_STATE_DICT",
        [](ScaledDownJob& changed) { changed.job.sharding.sharded_checkpoint = false; });
  offer(is_fsdp(job.layout) && job.sharding.wrap != Wrap::by_layer, "wraps-a-container",
        "fsdp_auto_wrap_policy=TRANSFORMER_BASED_WRAP",
        [](ScaledDownJob& changed) { changed.job.sharding.wrap = Wrap::by_layer; });
  offer(job.sharding.load_on_first_rank, "wrong-initial-weights|tie-broken",
        "fsdp_cpu_ram_efficient_loading=false",
        [](ScaledDownJob& changed) { changed.job.sharding.load_on_first_rank = false; });
  offer(job.layout.strategy == Strategy::fsdp1, "resume-loses-.*|sharding-mode-ignored", "fsdp_version=2",
        [](ScaledDownJob& changed) {
          changed.job.layout.strategy = Strategy::fsdp2;
          changed.job.sharding.original_parameters = true;
        });
  return remedies;
}

}  // namespace tunefork
