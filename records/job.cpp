#include "records/job.h"

#include <algorithm>

#include "base/enums.h"

namespace tunefork {

bool classifies_rows(Head head) {
  return head == Head::single_label || head == Head::multi_label || head == Head::regression;
}

bool predicts_next_token(Head head) { return head == Head::causal || head == Head::image; }

bool has_encoder_and_decoder(Head head) { return head == Head::seq2seq || head == Head::image_seq2seq; }

bool takes_images(Head head) { return head == Head::image || head == Head::image_seq2seq; }

bool is_new_head(Head head) { return classifies_rows(head) || head == Head::token; }

bool is_aligning(const Job& job) { return job.alignment.objective != Alignment::none; }

bool is_grpo(const Job& job) { return job.alignment.objective == Alignment::grpo; }

int group_size(const Job& job) {
  return job.alignment.grpo.generations > 0 ? job.alignment.grpo.generations : job.batch;
}

int generation_steps(const Job& job) {
  return job.alignment.grpo.generation_steps > 0 ? job.alignment.grpo.generation_steps : job.accumulation;
}

Tokens prompt_of(const Row& row) {
  return {row.tokens.begin(), row.tokens.begin() + std::ranges::count(row.labels, ignored_label)};
}

Tokens completion_of(const Row& row) {
  return {row.tokens.begin() + std::ssize(prompt_of(row)), row.tokens.end()};
}

Row completed_prompt(const Tokens& prompt, const Tokens& completion) {
  Row row{prompt, Tokens(prompt.size(), ignored_label)};
  for (Tokens* part : {&row.tokens, &row.labels})
    part->insert(part->end(), completion.begin(), completion.end());
  return row;
}

bool has_dropout(const Job& job) { return job.model.dropout > 0 || job.adapter.dropout > 0; }

bool builds_optimizer(const Job& job) {
  return job.driver == Driver::accelerate || job.optimizer.first_layer_factor != 1 ||
         job.optimizer.algorithm == Algorithm::muon;
}

bool has_chat_headers(const Job& job) {
  using enum DatasetFormat;
  return job.sft.format == chat || job.sft.format == whole_chat || job.sft.format == chat_completion;
}

bool trains_whole_text(DatasetFormat format) {
  using enum DatasetFormat;
  return format == text || format == whole_chat || format == formatted;
}

bool resumes(const Job& job) {
  return job.follow_up == FollowUp::resume || job.follow_up == FollowUp::resume_rows;
}

bool reloads(const Job& job) { return job.follow_up == FollowUp::reload || job.follow_up == FollowUp::merge; }

bool is_automatic(Mapping mapping) { return mapping == Mapping::automatic || mapping == Mapping::balanced; }

std::string arithmetic_of(const Job& job) {
  switch (job.numerics.precision) {
    case Precision::fp32:
    case Precision::tf32: return "float32";
    case Precision::bf16_autocast:
    case Precision::bf16: return "bfloat16";
    case Precision::fp16_autocast: return "float16";
  }
  __builtin_unreachable();
}

bool is_dispatched(const Job& job) {
  return job.workaround != Workaround::no_dispatch && job.loader.dispatch.value_or(job.loader.iterable);
}

bool keeps_master_weights(const Job& job) {
  return job.numerics.autocast_too &&
         (is_fsdp(job.layout) || (is_zero(job.layout) && zero_stage(job.layout) > 0));
}

bool has_own_oracle(const Job& job) { return job.shape.architecture == Architecture::other; }

bool asks_for_sdpa_kernel(const Job& job) {
  return job.model.sdpa_kernel != SdpaKernel::unwatched && job.model.sdpa_kernel != SdpaKernel::any;
}

bool stands_in_for_flash(const Job& job) {
  return job.model.attention == Attention::flash && job.model.hub_kernels != HubKernels::attention &&
         (job.devices != Devices::cuda || job.numerics.precision == Precision::fp32);
}

int global_batch(const Job& job) { return job.batch * (job.loader.split_batches ? 1 : replicas(job.layout)); }

int row_count(const Job& job) {
  return job.rows.count + (job.rows.steps * job.accumulation * global_batch(job));
}

int batches_per_epoch(const Job& job) {
  const int batch = global_batch(job);
  return (row_count(job) + (job.loader.drop_last ? 0 : batch - 1)) / batch * job.alignment.grpo.iterations;
}

int steps_per_epoch(const Job& job) {
  return (batches_per_epoch(job) + job.accumulation - 1) / job.accumulation;
}

int total_steps(const Job& job) {
  if (job.max_steps > 0) return job.max_steps;
  return job.epochs * steps_per_epoch(job);
}

int vocabulary(const Job& job) { return job.shape.vocabulary + job.model.added_tokens; }

std::optional<std::int64_t> pad_id(const Job& job) {
  if (job.loader.pad_token == PadToken::none) return std::nullopt;
  return job.loader.pad_token == PadToken::eos ? eos_id : 0;
}

std::string name(Method method) { return dashed(method); }

std::string name(Devices devices) { return devices == Devices::virtual_gpus ? "virtual" : dashed(devices); }

std::string name(Sharing sharing) { return dashed(sharing); }

std::string name(Collective collective) { return dashed(collective); }

}  // namespace tunefork
