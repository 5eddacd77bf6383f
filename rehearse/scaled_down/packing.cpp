// How SFTTrainer joins the job's rows.
#include <re2/re2.h>

#include "reference/adapter.h"
#include "reference/model.h"
#include "rehearse/scaled_down/plan.h"

namespace tunefork {

void plan_packing(Launch& launch, ScaledDownJob& plan) {
  Settings& settings = launch.settings;
  const Job& job = plan.job;
  const bool packs = settings.is_on("packing");
  if (!packs) settings.mark("packing_strategy", Standing::irrelevant, "packing is off");
  // The other front ends pack with code of their own.
  const bool is_trl =
      front_end_of(launch) == FrontEnd::trl ||
      (front_end_of(launch) == FrontEnd::none && !settings.has("stage") && !settings.has("finetuning_type"));
  const bool can_be_judged = job.objective.head == Head::causal && !uses_virtual_tokens(job.adapter) &&
                             job.layout.strategy != Strategy::data_parallel &&
                             attention_layers(job.shape) == job.shape.layers;
  if (!is_trl || !can_be_judged || (!packs && !settings.is_on("padding_free"))) return;
  const std::string strategy = packs ? settings.word("packing_strategy").value_or("bfd") : "";
  const std::map<std::string, Packing> known{{"", Packing::flattened},
                                             {"bfd", Packing::packed},
                                             {"bfd_split", Packing::split},
                                             {"wrapped", Packing::wrapped}};
  if (!known.contains(strategy))
    return settings.mark("packing_strategy", Standing::blocking,
                         "the scaled-down job has bfd, bfd_split and wrapped");
  plan.packing = known.at(strategy);
  if (packs) settings.count_as_read("packing");
  // Best fit implies it.
  if (settings.is_on("padding_free") && plan.packing != Packing::wrapped)
    settings.count_as_read("padding_free");
  plan.asks_for_flash = settings.is_on("flash_attention") ||
                        RE2::PartialMatch(settings.peek("attn_implementation").value_or(""), "flash");
  if (packs)
    settings.remark(
        "how many packs the rows make", Standing::not_tested,
        "only the case `packing` packs, and it has whole steps. The others have one document a row");
}

}  // namespace tunefork
