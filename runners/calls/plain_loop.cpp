// The calls of a plain loop over Accelerator.
#include "runners/calls/parts.h"

namespace tunefork {
namespace {

Keywords accelerator_arguments(const Job& job, Calls& calls) {
  Keywords arguments{{"gradient_accumulation_steps", job.accumulation}};
  arguments.set_if(asks_for_cpu(job), "cpu", true);
  if (const char* precision = switch_for(job.numerics.precision)) arguments.set("mixed_precision", precision);
  Keywords batching;
  const OrderedJson fields = batching_of(job);
  for (const auto& [field, value] : fields.items()) batching.set(field, value);
  batching.set_if(resumes(job), "use_seedable_sampler", true);  // or no epoch's order can be had again
  arguments.set_if(!batching.tree().empty(), "dataloader_config",
                   call("accelerate.utils.DataLoaderConfiguration", {}, batching));
  arguments.set_if(job.numerics.autocast_too, "mixed_precision", "bf16");
  if (is_fsdp(job.layout)) set_fsdp_variables(job, calls);
  if (is_zero(job.layout)) {
    calls.set_variable("ACCELERATE_USE_DEEPSPEED", "true");  // as `accelerate launch` sets it
    Keywords stage_three;
    stage_three.set_if(zero_stage(job.layout) == 3, "zero3_init_flag", job.sharding.zero_init);
    arguments.set("deepspeed_plugin",
                  call("accelerate.DeepSpeedPlugin",
                       {deepspeed_config(job), job.accumulation, job.optimizer.clip}, stage_three));
  }
  return arguments;
}

Expression loader_of(const Job& job, const Expression& rows, bool shuffles) {
  Keywords loading{{"batch_size", job.batch}, {"collate_fn", named("collator")}};
  loading.set_if(shuffles, "shuffle", true);
  loading.set_if(job.loader.drop_last, "drop_last", true);
  return call("torch.utils.data.DataLoader", {rows}, loading);
}

Expression plain_schedule(const Job& job) {
  if (job.sharding.own_schedule)
    return call("accelerate.utils.DummyScheduler",
                {named("optimizer"), total_steps(job), job.optimizer.warmup});
  // A prepared scheduler advances once for each process, unless batches are split.
  const int pace = job.loader.split_batches ? 1 : ranks(job.layout);
  Keywords options;
  options.set_if(!schedule_options(job, pace).empty(), "scheduler_specific_kwargs",
                 schedule_options(job, pace));
  return call(
      "transformers.get_scheduler",
      {schedule_of(job.optimizer), named("optimizer"), job.optimizer.warmup * pace, total_steps(job) * pace},
      options);
}

void add_run(const Job& job, Calls& calls) {
  if (job.task != Task::train) return calls.add(Stage::run, "result", call("trainer.predict"));
  Keywords run{{"clip", job.optimizer.clip}};
  job.max_steps > 0 ? run.set("max_steps", job.max_steps) : run.set("epochs", job.epochs);
  if (job.save_step > 0) run.update({{"save_step", job.save_step}, {"output", named("output")}});
  run.set_if(!job.paths.restore.empty(), "resume_from", named("restore"));
  calls.add(Stage::run, "", call("trainer.train", {}, run));
  if (reloads(job)) calls.add(Stage::save, "", call("trainer.save_model", {named("saved")}));
}

}  // namespace

void add_plain_loop(const Job& job, Calls& calls) {
  const bool trains = job.task == Task::train;
  calls.add(Stage::setup, "accelerator",
            call("accelerate.Accelerator", {}, accelerator_arguments(job, calls)));
  calls.add(Stage::setup, "", call("accelerate.utils.set_seed", {named("seed")}));
  add_adapter(job, calls);

  calls.add(Stage::trainer, "loader", loader_of(job, dataset_of(job), trains && !job.loader.iterable));
  std::vector<Expression> parts{named("accelerator"), named("model"), named("loader")};
  if (trains) {
    calls.add(Stage::trainer, "optimizer", own_optimizer(job));
    calls.add(Stage::trainer, "schedule", plain_schedule(job));
    parts.insert(parts.end(), {named("optimizer"), named("schedule")});
  }
  Keywords evaluation;
  evaluation.set_if(job.evaluation_step > 0, "evaluation", loader_of(job, named("evaluation_rows"), false));
  calls.add(Stage::trainer, "trainer", call("PlainLoop", parts, evaluation));
  add_run(job, calls);
}

}  // namespace tunefork
