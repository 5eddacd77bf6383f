#include "records/job.h"

#include <array>

namespace tunefork {

int ranks(const Layout& layout) {
  const bool one_process = layout.strategy == Strategy::split || layout.strategy == Strategy::data_parallel;
  return one_process ? 1 : layout.devices;
}

int replicas(const Layout& layout) { return layout.strategy == Strategy::split ? 1 : layout.devices; }

bool is_launched(const Layout& layout) {
  return layout.strategy == Strategy::ddp || is_fsdp(layout) || is_zero(layout);
}

bool is_fsdp(const Layout& layout) {
  return layout.strategy == Strategy::fsdp1 || layout.strategy == Strategy::fsdp2;
}

bool is_zero(const Layout& layout) {
  return layout.strategy >= Strategy::zero0 && layout.strategy <= Strategy::zero3;
}

int zero_stage(const Layout& layout) {
  return static_cast<int>(layout.strategy) - static_cast<int>(Strategy::zero0);
}

std::string arithmetic_of(const Job& job) {
  return std::array{"float32", "float32", "bfloat16", "bfloat16", "float16"}.at(
      static_cast<int>(job.precision));
}

bool is_dispatched(const Job& job) {
  return job.workaround != Workaround::no_dispatch && job.loader.dispatch.value_or(job.loader.iterable);
}

bool keeps_master_weights(const Job& job) {
  return job.autocast_too && (is_fsdp(job.layout) || (is_zero(job.layout) && zero_stage(job.layout) > 0));
}

bool has_own_oracle(const Job& job) { return job.shape.architecture == Architecture::other; }

bool asks_for_sdpa_kernel(const Job& job) {
  return job.sdpa_kernel != SdpaKernel::unwatched && job.sdpa_kernel != SdpaKernel::any;
}

bool uses_lora(const Adapter& adapter) {
  return adapter.method == Method::lora || adapter.method == Method::qlora;
}

bool uses_virtual_tokens(const Adapter& adapter) {
  return adapter.method == Method::prompt || adapter.method == Method::prefix;
}

int global_batch(const Job& job) { return job.batch * (job.loader.split_batches ? 1 : replicas(job.layout)); }

int row_count(const Job& job) {
  return job.rows.count + (job.rows.windows * job.accumulation * global_batch(job));
}

int batches_per_epoch(const Job& job) {
  const int batch = global_batch(job);
  return (row_count(job) + (job.loader.drop_last ? 0 : batch - 1)) / batch;
}

int total_steps(const Job& job) {
  if (job.max_steps > 0) return job.max_steps;
  return job.epochs * ((batches_per_epoch(job) + job.accumulation - 1) / job.accumulation);
}

int vocabulary(const Job& job) { return job.shape.vocabulary + job.added_tokens; }

std::optional<std::int64_t> pad_id(const Job& job) {
  if (job.pad_token == PadToken::none) return std::nullopt;
  return job.pad_token == PadToken::eos ? eos_id : 0;
}

std::string name(const Layout& layout) {
  if (layout.strategy == Strategy::single) return "single";
  constexpr std::array prefixes{"",       "ddp",    "fsdp1x", "fsdp2x", "zero0x",
                                "zero1x", "zero2x", "zero3x", "split",  "dp"};
  return prefixes.at(static_cast<int>(layout.strategy)) + std::to_string(layout.devices);
}

std::string name(Method method) {
  return std::array{"full", "lora", "qlora", "prompt", "prefix"}.at(static_cast<int>(method));
}

std::string name(Devices devices) {
  return std::array{"cpu", "virtual", "cuda"}.at(static_cast<int>(devices));
}

std::string name(Collective collective) {
  return std::array{"all-reduce", "reduce-scatter", "all-gather", "broadcast"}.at(
      static_cast<int>(collective));
}

}  // namespace tunefork
