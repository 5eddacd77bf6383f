#include "records/refusal.h"

namespace tunefork {

std::optional<Refusal> refusal_of(const Job& job) {
  if (job.rows.oddity == Oddity::token_beyond_table || job.rows.oddity == Oddity::label_beyond_table) {
    return Refusal{"an id beyond the table",
                   {"out of range", "out of bounds", "device-side assert", "CUDA error"},
                   true};
  }
  if (job.head != Head::causal && job.pad_token == PadToken::none && job.batch > 1) {
    return Refusal{"a batch with no pad token", {"no padding token"}, false};
  }
  if (job.int32_labels) return Refusal{"int32 labels", {"Int", "int32", "Long"}, false};
  if (job.mapping != Mapping::none && job.layout.strategy != Strategy::split) {
    return Refusal{"a device map beside several ranks", {"device_map"}, false};
  }
  if (job.adapter.method == Method::prefix && job.checkpointing != Checkpointing::off) {
    return Refusal{"prefix tuning with checkpointing", {"gradient checkpointing"}, false};
  }
  return std::nullopt;
}

}  // namespace tunefork
