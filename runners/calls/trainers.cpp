// The three loops that can run a job: Trainer, TRL's SFTTrainer, and a plain one over Accelerator.
#include "base/enums.h"
#include "reference/optimizer.h"
#include "runners/calls/parts.h"

namespace tunefork {
namespace {

// With this, a request for FSDP would run as DDP, and in older releases one for DeepSpeed too.
bool asks_for_cpu(const Job& job) { return job.devices == Devices::cpu && !is_fsdp_or_zero(job.layout); }

const char* switch_for(Precision precision) {
  switch (precision) {
    case Precision::tf32: return "tf32";
    case Precision::bf16_autocast: return "bf16";
    case Precision::fp16_autocast: return "fp16";
    case Precision::fp32:
    case Precision::bf16: break;
  }
  return nullptr;
}

std::string schedule_of(const OptimizerSettings& optimizer) {
  return optimizer.schedule == Schedule::constant && optimizer.warmup > 0 ? "constant_with_warmup"
                                                                          : dashed(optimizer.schedule);
}

// The fields of accelerate's DataLoaderConfiguration that are away from their defaults.
OrderedJson batching_of(const Job& job) {
  OrderedJson batching = OrderedJson::object();
  if (job.loader.split_batches) batching["split_batches"] = true;
  if (!job.loader.even_batches) batching["even_batches"] = false;
  if (job.loader.dispatch) batching["dispatch_batches"] = *job.loader.dispatch;
  if (job.workaround == Workaround::no_dispatch) batching["dispatch_batches"] = false;
  return batching;
}

Keywords optimizer_arguments(const OptimizerSettings& settings) {
  const Optimizer& optimizer = optimizer_of(settings);
  Keywords arguments{{"optim", optimizer.name}, {"learning_rate", settings.rate}};
  if (optimizer.arguments != nullptr) arguments.update(optimizer.arguments(settings));
  arguments.set_if(settings.weight_decay > 0, "weight_decay", settings.weight_decay);
  arguments.update({{"max_grad_norm", settings.clip}, {"lr_scheduler_type", schedule_of(settings)}});
  arguments.set_if(settings.warmup > 0, "warmup_steps", settings.warmup);
  return arguments;
}

Keywords training_arguments(const Job& job, Calls& calls) {
  Keywords arguments{
      {"output_dir", named("output")}, {"seed", named("seed")}, {"per_device_train_batch_size", job.batch}};
  arguments.set_if(job.task != Task::train || job.evaluation_step > 0, "per_device_eval_batch_size",
                   job.batch);
  arguments.set_if(job.accumulation > 1, "gradient_accumulation_steps", job.accumulation);
  job.max_steps > 0 ? arguments.set("max_steps", job.max_steps)
                    : arguments.set("num_train_epochs", job.epochs);
  arguments.set_if(job.loader.drop_last, "dataloader_drop_last", true);
  arguments.set_if(!batching_of(job).empty(), "accelerator_config", batching_of(job));
  arguments.update(optimizer_arguments(job.optimizer));

  const ObjectiveSettings& objective = job.objective;
  arguments.set_if(objective.label_smoothing > 0, "label_smoothing_factor", objective.label_smoothing);
  if (const auto averages = job.workaround == Workaround::average_tokens ? true : objective.average_tokens)
    arguments.set("average_tokens_across_devices", *averages);
  if (const char* precision = switch_for(job.numerics.precision)) arguments.set(precision, true);
  arguments.set_if(job.numerics.autocast_too, "bf16", true);
  const Checkpointing checkpointing = job.model.checkpointing;
  arguments.set_if(checkpointing != Checkpointing::off, "gradient_checkpointing", true);
  arguments.set_if(checkpointing == Checkpointing::reentrant || checkpointing == Checkpointing::non_reentrant,
                   "gradient_checkpointing_kwargs",
                   OrderedJson{{"use_reentrant", checkpointing == Checkpointing::reentrant}});

  if (is_fsdp(job.layout)) arguments.update(fsdp_arguments(job, calls));
  if (is_zero(job.layout)) arguments.set("deepspeed", deepspeed_config(job));
  arguments.set_if(asks_for_cpu(job), "use_cpu", true);
  job.save_step > 0 ? arguments.set("save_steps", job.save_step) : arguments.set("save_strategy", "no");
  arguments.update({{"logging_steps", 1}, {"report_to", "none"}, {"disable_tqdm", true}});
  return arguments;
}

Keywords sft_arguments(const Job& job, Calls& calls) {
  Keywords arguments = training_arguments(job, calls);
  const auto switch_off = [&](const char* name) {
    arguments.set_if(!arguments.tree().contains(name), name, false);
  };
  switch_off("bf16");
  // Where it is reentrant it drops the load-balancing loss, and would hide what else is wrong.
  if (job.objective.load_balancing > 0) switch_off("gradient_checkpointing");
  arguments.set_if(job.sft.format == DatasetFormat::conversation, "assistant_only_loss", true);
  switch (job.sft.packing) {
    case Packing::flattened: arguments.update({{"padding_free", true}, {"max_length", nullptr}}); break;
    case Packing::packed:
      // The job's rows are equal, and each pack holds one of its micro-batches.
      arguments.update({{"packing", true},
                        {"per_device_train_batch_size", 1},
                        {"max_length", job.batch * job.materials.data.at(0).tokens.size()}});
      break;
    case Packing::none: break;
  }
  return arguments;
}

void add_training(const Job& job, Calls& calls) {
  Keywords resuming;
  resuming.set_if(!job.paths.restore.empty(), "resume_from_checkpoint", named("restore"));
  calls.add(Stage::run, "", call("trainer.train", {}, resuming));
  if (reloads(job)) calls.add(Stage::save, "", call("trainer.save_model", {named("saved")}));
}

Keywords accelerator_arguments(const Job& job, Calls& calls) {
  Keywords arguments{{"gradient_accumulation_steps", job.accumulation}};
  arguments.set_if(asks_for_cpu(job), "cpu", true);
  if (const char* precision = switch_for(job.numerics.precision)) arguments.set("mixed_precision", precision);
  Keywords batching;
  const OrderedJson fields = batching_of(job);
  for (const auto& [field, value] : fields.items()) batching.set(field, value);
  arguments.set_if(!fields.empty(), "dataloader_config",
                   call("accelerate.utils.DataLoaderConfiguration", {}, batching));
  if (is_zero(job.layout)) {
    calls.set_variable("ACCELERATE_USE_DEEPSPEED", "true");  // as `accelerate launch` sets it
    arguments.set("deepspeed_plugin", call("accelerate.DeepSpeedPlugin",
                                           {deepspeed_config(job), job.accumulation, job.optimizer.clip}));
  }
  return arguments;
}

}  // namespace

void add_trainer(const Job& job, Calls& calls) {
  // DeepSpeed's arguments switch zero.Init on for every model that is loaded after them.
  const bool model_first = job.layout.strategy == Strategy::zero3 && !job.sharding.zero_init;
  calls.add(model_first ? Stage::trainer : Stage::setup, "arguments",
            call("transformers.TrainingArguments", {}, training_arguments(job, calls)));
  calls.add(Stage::setup, "", call("transformers.set_seed", {named("seed")}));
  add_adapter(job, calls);

  Keywords parts{
      {"model", named("model")}, {"args", named("arguments")}, {"data_collator", named("collator")}};
  parts.set_if(job.task == Task::train, "train_dataset", dataset_of(job));
  parts.set_if(!job.materials.evaluation_data.empty(), "eval_dataset", named("evaluation_rows"));
  calls.add(Stage::trainer, "trainer", call("transformers.Trainer", {}, parts));
  if (job.task == Task::train) return add_training(job, calls);
  calls.add(Stage::run, "result",
            call(job.task == Task::predict ? "trainer.predict" : "trainer.evaluate", {dataset_of(job)}));
}

void add_sft_trainer(const Job& job, Calls& calls) {
  calls.add(Stage::setup, "SFTTrainer", named("trl.SFTTrainer"));  // importing it patches transformers
  calls.add(Stage::setup, "", call("transformers.set_seed", {named("seed")}));
  calls.add(Stage::setup, "tokenizer",
            call("transformers.AutoTokenizer.from_pretrained", {named("tokenizer_folder")}));
  calls.add(Stage::trainer, "arguments", call("trl.SFTConfig", {}, sft_arguments(job, calls)));
  Keywords parts{{"model", named("model")},
                 {"args", named("arguments")},
                 {"train_dataset", call("datasets.Dataset.from_list", {named("examples")})},
                 {"processing_class", named("tokenizer")}};
  if (job.adapter.method != Method::full) parts.set("peft_config", peft_config(job));
  calls.add(Stage::trainer, "trainer", call("SFTTrainer", {}, parts));
  add_training(job, calls);
}

void add_plain_loop(const Job& job, Calls& calls) {
  const bool trains = job.task == Task::train;
  calls.add(Stage::setup, "accelerator",
            call("accelerate.Accelerator", {}, accelerator_arguments(job, calls)));
  calls.add(Stage::setup, "", call("accelerate.utils.set_seed", {named("seed")}));
  add_adapter(job, calls);

  Keywords loading{{"batch_size", job.batch}, {"collate_fn", named("collator")}};
  loading.set_if(trains && !job.loader.iterable, "shuffle", true);
  loading.set_if(job.loader.drop_last, "drop_last", true);
  calls.add(Stage::trainer, "loader", call("torch.utils.data.DataLoader", {dataset_of(job)}, loading));
  std::vector<Expression> parts{named("accelerator"), named("model"), named("loader")};
  if (trains) {
    calls.add(Stage::trainer, "optimizer", plain_optimizer(job, call("trainable", {named("model")})));
    // A prepared scheduler advances once for each process, unless batches are split.
    const int pace = job.loader.split_batches ? 1 : ranks(job.layout);
    calls.add(Stage::trainer, "schedule",
              call("transformers.get_scheduler", {schedule_of(job.optimizer), named("optimizer"),
                                                  job.optimizer.warmup * pace, total_steps(job) * pace}));
    parts.insert(parts.end(), {named("optimizer"), named("schedule")});
  }
  calls.add(Stage::trainer, "trainer", call("PlainLoop", parts));
  trains ? calls.add(Stage::run, "",
                     call("trainer.train", {}, {{"epochs", job.epochs}, {"clip", job.optimizer.clip}}))
         : calls.add(Stage::run, "result", call("trainer.predict"));
}

Expression plain_optimizer(const Job& job, const Expression& parameters) {
  const Optimizer& optimizer = optimizer_of(job.optimizer);
  Keywords arguments{{"lr", job.optimizer.rate}};
  if (optimizer.plain_arguments != nullptr) arguments.update(optimizer.plain_arguments(job.optimizer));
  return call(optimizer.plain_class, {parameters}, arguments);
}

}  // namespace tunefork
