#include "rehearse/scaled_down/cases.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/errors.h"
#include "base/text.h"
#include "reference/adapter.h"
#include "reference/objective.h"
#include "rehearse/scaled_down/deepspeed.h"
#include "suites/table.h"

namespace tunefork {
namespace {

constexpr int most_ranks_run = 4;  // each imports the stack

// Beyond it a tiny model's weights blow up, and rounding with them.
double highest_rate(const Job& job) { return job.optimizer.algorithm == Algorithm::sgd ? 0.1 : 0.01; }

Epoch epoch_of(const Job& job, std::int64_t rows) {
  const int copies = replicas(job.layout);
  return {rows, copies, job.loader.split_batches ? job.batch / ranks(job.layout) : job.batch,
          job.accumulation, job.loader.drop_last};
}

// The real step of the checkpoint that matters; 0 if there is none.
std::int64_t checkpoint_of(const ScaledDownJob& plan) {
  const std::int64_t steps = steps_of(plan);
  if (plan.resume_step > 0) return plan.resume_step;
  if (plan.saves_each_epoch) return std::min(epoch_of(plan).steps(), steps);
  const double step =
      plan.save_steps < 1 ? std::ceil(plan.save_steps * static_cast<double>(steps)) : plan.save_steps;
  return step == 0 && plan.resumes ? 1
                                   : static_cast<std::int64_t>(std::min(step, static_cast<double>(steps)));
}

// In the first epoch or a later one: at its end, before its short last accumulation group, or in its middle.
int checkpoint_step(const ScaledDownJob& plan, const Epoch& small, int steps) {
  const Epoch real = epoch_of(plan);
  const std::int64_t step = checkpoint_of(plan);
  if (step == 0) return 0;
  const std::int64_t left = real.steps() - 1 - (step - 1) % real.steps();
  std::int64_t place = left == 0                              ? small.steps()
                       : left == 1 && real.batches_over() > 0 ? small.steps() - 1
                                                              : 1;
  if (step > real.steps() && small.steps() + place < steps) place += small.steps();
  return static_cast<int>(std::clamp<std::int64_t>(place, 1, std::max(1, steps - (plan.resumes ? 1 : 0))));
}

int warmup_of(const ScaledDownJob& plan, int most) {
  return plan.warmup > 0 && plan.warmup < 1 ? most : static_cast<int>(std::min<double>(plan.warmup, most));
}

Job as_launched(const ScaledDownJob& plan, bool iterable, int gpus) {
  Job job = plan.job;
  const bool hybrid = job.sharding.shard == Shard::hybrid;
  if (job.layout.devices > most_ranks_run || (gpus > 1 && job.layout.devices > gpus))
    job.layout.devices = hybrid ? 4 : gpus > 1 ? std::min(gpus, most_ranks_run) : 2;
  if (hybrid && job.layout.devices != 4) job.sharding.shard = Shard::full;
  if (job.model.mapping != Mapping::none) job.shape.layers = 2 * job.layout.devices + 2;
  if (job.adapter.method == Method::qlora) {
    // So that the 4-bit codes are few enough to be recorded whole.
    job.shape.kv_heads = job.shape.kv_heads == job.shape.heads ? 2 : 1;
    job.shape.heads = 2;
  }
  job = suites::wide_enough_to_quantise(job);

  const Epoch real = epoch_of(plan);
  if (real.batches() == 0)
    throw BadInput(fmt::format("{} rows are fewer than one batch of {}, and drop_last drops them all",
                               real.rows, real.global_batch()));
  const std::int64_t steps = steps_of(plan);
  const bool ends_early = steps < real.steps();
  // DataParallel leaves a device idle in a batch that is shorter than their number.
  const int least_over = job.layout.strategy == Strategy::data_parallel ? 3 * job.layout.devices : 1;
  const Epoch small = shrunk(real, replicas(job.layout),
                             ends_early || job.sharding.own_schedule    ? 3
                             : real.batches_over() == 0 || plan.resumes ? 2
                                                                        : 1,
                             least_over);
  job.rows.count = static_cast<int>(small.rows);
  job.batch = small.batch * (job.loader.split_batches ? ranks(job.layout) : 1);
  job.accumulation = small.accumulation;
  job.loader.iterable = iterable;
  job.epochs = steps > real.steps() ? 2 : 1;
  if (plan.max_steps > 0 || ends_early) {
    job.max_steps =
        static_cast<int>(ends_early ? std::min(steps, small.steps() - 1)
                                    : small.steps() + std::min(steps - real.steps(), small.steps()));
  }
  const int small_steps = total_steps(job);
  job.optimizer.warmup = warmup_of(plan, job.sharding.own_schedule ? 2 : small_steps > 1 ? 1 : 0);
  job.optimizer.rate = std::min(job.optimizer.rate, highest_rate(job));
  job.save_step = checkpoint_step(plan, small, small_steps);
  if (plan.evaluates) job.evaluation_step = 1;
  if (plan.saves_model) job.follow_up = FollowUp::reload;
  // The rows that a resize adds are known only by looking.
  if (is_fsdp_or_zero(job.layout) && job.model.added_tokens == 0) job.watch = Watch::final_weights;
  // So that its other takes share its ranks.
  if (is_fsdp_or_zero(job.layout) && job.numerics.precision != Precision::fp32 &&
      job.adapter.method != Method::qlora)
    job.devices = Devices::virtual_gpus;
  return job;
}

Job sharpened(const ScaledDownJob& plan, Job job, Aspect aspect) {
  job.numerics.precision = Precision::fp32;
  job.numerics.autocast_too = false;
  job.evaluation_step = 0;
  job.follow_up = aspect == Aspect::resuming ? FollowUp::resume : FollowUp::none;
  if (aspect != Aspect::resuming) job.save_step = 0;
  // FSDP1's flat parameters have no gradients to look at.
  job.watch = job.sharding.original_parameters ? Watch::gradients : Watch::final_weights;
  job.sharding.fp32_accumulation = false;
  if (aspect == Aspect::gradients || aspect == Aspect::schedule) job.optimizer.clip = 0;
  if (aspect == Aspect::gradients || aspect == Aspect::resuming) {
    job.optimizer.rate = highest_rate(job);
    job.optimizer.epsilon = 1e-3;  // or Adam would hide a wrong scale
    return job;
  }
  job.epochs = job.accumulation = 1;
  job.max_steps = 0;
  job.loader.iterable = false;
  if (aspect == Aspect::schedule) {
    job.rows = {.steps = 6};
    job.optimizer.warmup = warmup_of(plan, 2);
    return job;
  }
  job.rows = {.steps = 1};
  job.optimizer = {.rate = 1, .clip = 0.01};
  job.sharding.own_optimizer = job.sharding.own_schedule = false;
  return job;
}

// SFTTrainer makes its own rows and batches, and only rows of one length give a known number of packs.
Job packed(const ScaledDownJob& plan, Job job) {
  job = sharpened(plan, job, Aspect::gradients);
  const bool whole_text =
      job.rows.labels == Labels::all || plan.packing == Packing::split || plan.packing == Packing::wrapped;
  job.driver = Driver::trl;
  job.sft = {whole_text ? DatasetFormat::text : DatasetFormat::prompt_and_completion, plan.packing};
  job.rows = {.steps = 2 + idle_steps(job),
              .ragged = plan.packing == Packing::flattened,
              .labels = whole_text ? Labels::all : Labels::completion,
              .edge_case = RowEdgeCase::ends_with_eos};
  job.batch = 2;
  job.accumulation = std::min(job.accumulation, 2);
  job.epochs = 1;
  job.max_steps = job.model.added_tokens = 0;
  job.objective.label_smoothing = 0;
  job.loader = {.pad_token = job.loader.pad_token};
  if (job.adapter.method == Method::qlora) {  // SFTTrainer would keep the adapter in bf16
    job.adapter.method = Method::lora;
    job.adapter.prepare_for_kbit = false;
  }
  return job;
}

const char* id_of(Aspect aspect) {
  switch (aspect) {
    case Aspect::as_launched: return "as-launched";
    case Aspect::gradients: return "gradients";
    case Aspect::clipping: return "clipping";
    case Aspect::resuming: return "resuming";
    case Aspect::packing: return "packing";
    case Aspect::schedule: break;
  }
  return "schedule";
}

const char* title_of(Precision precision) {
  switch (precision) {
    case Precision::fp32: break;
    case Precision::tf32: return "TF32";
    case Precision::bf16_autocast: return "bf16 mixed precision";
    case Precision::bf16: return "bf16 weights";
    case Precision::fp16_autocast: return "fp16 mixed precision";
  }
  return "fp32";
}

std::string words_of(const Job& job) {
  return fmt::format(
      "{} with {}, training {} in {}, on {}{}", job.shape.id, objective_of(job).title,
      adapter_of(job.adapter).title, title_of(job.numerics.precision), parallelism_of(job.layout).title,
      job.layout.strategy == Strategy::single ? "" : " over " + counted(job.layout.devices, "GPU"));
}

}  // namespace

Epoch epoch_of(const ScaledDownJob& plan) {
  Epoch epoch = epoch_of(plan.job, plan.rows.value_or(0));
  if (!plan.rows)
    epoch.rows =
        epoch.global_batch() * (std::int64_t{1000} * epoch.accumulation + (epoch.drop_last ? 1 : 0)) + 1;
  return epoch;
}

std::int64_t steps_of(const ScaledDownJob& plan) {
  const auto steps = static_cast<double>(epoch_of(plan).steps());
  if (plan.max_steps == 0) return static_cast<std::int64_t>(std::ceil(std::min(plan.epochs * steps, 1e15)));
  // With an unknown number of rows, it may well cross an epoch's end.
  return plan.rows ? plan.max_steps : 2 * epoch_of(plan).steps();
}

int idle_steps(const Job& job) { return job.sharding.own_schedule ? 2 : std::min(job.optimizer.warmup, 1); }

bool shows_schedule(const Job& job) {
  // DeepSpeed warms up for two steps at the least, and runs one step behind.
  const int warming = job.sharding.own_schedule ? 3 : job.optimizer.warmup;
  const Schedule schedule = job.optimizer.schedule;
  // Over two steps, a cosine is a line. The later schedules have more than one stretch, or a floor.
  return total_steps(job) - warming >= (schedule > Schedule::cosine    ? 4
                                        : schedule == Schedule::cosine ? 3
                                        : schedule == Schedule::linear ? 2
                                                                       : 1);
}

std::vector<Take> takes_of(const ScaledDownJob& plan, int gpus) {
  std::vector<Take> takes;
  for (const bool iterable : {false, true}) {
    if (plan.iterable.value_or(iterable) != iterable) continue;
    takes.push_back({Aspect::as_launched, iterable});
    takes.push_back({Aspect::gradients, iterable});
    if (plan.resumes && steps_of(plan) > 1) takes.push_back({Aspect::resuming, iterable});
  }
  if (plan.packing != Packing::none) takes.push_back({Aspect::packing});
  if (plan.job.optimizer.clip > 0) takes.push_back({Aspect::clipping, plan.iterable.value_or(false)});
  const Job launched = as_launched(plan, false, gpus);
  const bool shown = shows_schedule(launched) && (launched.optimizer.warmup > 0) == (plan.warmup > 0) &&
                     total_steps(launched) > 1;
  if (!shown) takes.push_back({Aspect::schedule, plan.iterable.value_or(false)});
  return takes;
}

Case scaled_down_case(const ScaledDownJob& plan, const Take& take, int gpus) {
  Job job = as_launched(plan, take.iterable, gpus);
  if (take.aspect == Aspect::packing) {
    job = packed(plan, job);
  } else if (take.aspect != Aspect::as_launched) {
    job = sharpened(plan, job, take.aspect);
  }
  // Masks are judged only where they are seen, and the draws of DataParallel's threads cannot be told apart.
  if (job.watch == Watch::final_weights || job.layout.strategy == Strategy::data_parallel)
    job.model.dropout = job.adapter.dropout = 0;
  Job in_packs = job;
  if (job.sft.packing == Packing::packed) in_packs.batch = 1;
  if (is_zero(job.layout)) job.sharding.deepspeed_config = deepspeed_config_for(plan, in_packs);
  return {fmt::format("rehearsal/{}{}/{}/{}/{}", id_of(take.aspect), job.loader.iterable ? "-iterable" : "",
                      job.shape.id, name(job.adapter.method), name(job.layout)),
          "the job", job};
}

std::vector<std::string> description_of(const ScaledDownJob& plan, int gpus) {
  const Job small = as_launched(plan, false, gpus);
  const Epoch real = epoch_of(plan);
  std::vector<std::string> lines{fmt::format("The job: {}.", words_of(plan.job))};
  if (plan.rows) {
    lines.push_back(fmt::format("Its epoch: {}. It takes {} steps, {} an epoch.", words_of(real),
                                steps_of(plan), real.steps()));
  } else {
    lines.emplace_back(
        "The number of rows is unknown, so the scaled-down job has a partial last batch and a partial last "
        "accumulation group; --data or --rows gives it.");
  }
  std::vector<std::string> acts{fmt::format("takes {} steps", total_steps(small))};
  if (total_steps(small) > epoch_of(small, small.rows.count).steps())
    acts.emplace_back("crosses an epoch's end");
  if (plan.evaluates) acts.emplace_back("evaluates");
  if (small.save_step > 0) acts.push_back(fmt::format("saves after step {}", small.save_step));
  if (plan.resumes) acts.emplace_back("resumes from there");
  if (plan.saves_model) acts.emplace_back("reloads its final model");
  if (acts.size() > 1) acts.back().insert(0, "and ");
  const std::string fewer =
      small.layout.devices < plan.job.layout.devices
          ? fmt::format(", on {} ranks instead of {}", small.layout.devices, plan.job.layout.devices)
          : "";
  lines.push_back(fmt::format("The scaled-down job{}: {}. It {}.", fewer,
                              words_of(epoch_of(small, small.rows.count)), fmt::join(acts, ", ")));
  if (!plan.iterable)
    lines.emplace_back("The data set may be map-style or iterable, so both are tried; --dataset says which.");
  lines.insert(lines.end(), plan.notes.begin(), plan.notes.end());
  return lines;
}

}  // namespace tunefork
