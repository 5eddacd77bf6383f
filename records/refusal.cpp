#include "records/refusal.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace tunefork {

std::optional<Refusal> refusal_of(const Job& job) {
  Job control = job;
  control.follow_up = FollowUp::none;
  if (job.rows.edge_case == RowEdgeCase::token_beyond_table ||
      job.rows.edge_case == RowEdgeCase::label_beyond_table) {
    control.rows.edge_case = RowEdgeCase::none;
    return Refusal{"a token id beyond the vocabulary",
                   job.rows.edge_case == RowEdgeCase::token_beyond_table ? BadPart::token : BadPart::label,
                   {"out of range", "out of bounds", "device-side assert"},
                   true,
                   control};
  }
  if (classifies_rows(job.objective.head) && job.loader.pad_token == PadToken::none && job.batch > 1) {
    control.loader.pad_token = PadToken::own;
    return Refusal{"a batch with no pad token", BadPart::batch, {"no padding token"}, false, control};
  }
  if (job.loader.int32_labels) {
    control.loader.int32_labels = false;
    return Refusal{"int32 labels", BadPart::label_dtype, {"Int", "int32", "Long", "int64"}, false, control};
  }
  if (job.model.mapping != Mapping::none && job.layout.strategy != Strategy::split) {
    control.model.mapping = Mapping::none;
    return Refusal{"a device map beside several ranks", BadPart::setting, {"device_map"}, false, control};
  }
  if (job.adapter.method == Method::prefix && job.model.checkpointing != Checkpointing::off) {
    control.model.checkpointing = Checkpointing::off;
    return Refusal{
        "prefix tuning with checkpointing", BadPart::setting, {"gradient checkpointing"}, false, control};
  }
  if (job.layout.division.context > 1 && job.shape.window > 0) {
    control.layout.division = {};
    return Refusal{"a sliding window under context parallelism",
                   BadPart::setting,
                   {"context parallelism"},
                   false,
                   control};
  }
  if (has_own_oracle(job) && job.sft.packing != Packing::none) {
    control.sft.packing = Packing::none;
    return Refusal{"packed rows", BadPart::setting, {"packed", "packing", "padding.free"}, false, control};
  }
  const bool adapts_tables = job.adapter.adapted_tables != Tables::none ||
                             std::ranges::count(job.adapter.targets, "embed_tokens") > 0;
  if (job.adapter.method == Method::dora && adapts_tables) {
    control.adapter.method = Method::lora;
    return Refusal{"DoRA on an embedding", BadPart::setting, {"does not support DoRA"}, false, control};
  }
  if (is_zero(job.layout) && job.driver != Driver::accelerate && job.optimizer.first_layer_factor != 1) {
    control.optimizer.first_layer_factor = 1;
    return Refusal{"an optimizer of your own under DeepSpeed",
                   BadPart::setting,
                   {"optimizers. is not allowed"},
                   false,
                   control};
  }
  return std::nullopt;
}

std::string pattern_of(const Refusal& refusal) {
  return fmt::format(R"(\b({})\b)", fmt::join(refusal.says, "|"));
}

}  // namespace tunefork
