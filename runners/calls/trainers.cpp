// The calls of Trainer and of TRL's SFTTrainer.
#include <algorithm>

#include "base/enums.h"
#include "reference/optimizer.h"
#include "runners/calls/parts.h"

namespace tunefork {
namespace {

Keywords optimizer_arguments(const Job& job) {
  const OptimizerSettings& settings = job.optimizer;
  const Optimizer& optimizer = optimizer_of(settings);
  Keywords arguments;
  arguments.set_if(!optimizer.name.empty(), "optim", optimizer.name);
  arguments.set("learning_rate", settings.rate);
  if (optimizer.arguments != nullptr) arguments.update(optimizer.arguments(settings));
  arguments.set_if(settings.weight_decay > 0, "weight_decay", settings.weight_decay);
  arguments.update({{"max_grad_norm", settings.clip}, {"lr_scheduler_type", schedule_of(settings)}});
  arguments.set_if(!schedule_options(job).empty(), "lr_scheduler_kwargs", schedule_options(job));
  arguments.set_if(settings.warmup > 0, "warmup_steps", settings.warmup);
  return arguments;
}

Keywords packing_arguments(const Job& job) {
  std::size_t longest = 0;
  for (const Row& row : job.materials.data) longest = std::max(longest, row.tokens.size());
  switch (job.sft.packing) {
    case Packing::none: return {};
    case Packing::flattened: return {{"padding_free", true}, {"max_length", nullptr}};
    case Packing::split:
      return {{"packing", true}, {"packing_strategy", "bfd_split"}, {"max_length", longest}};
    case Packing::wrapped:
      return {{"packing", true}, {"packing_strategy", "wrapped"}, {"max_length", longest}};
    case Packing::packed: break;
  }
  // However ragged rows are packed, the job's one micro-batch holds them all. The stack's own model can
  // show a leak only if they are in one pack.
  if (job.rows.ragged && !has_own_oracle(job)) return {{"packing", true}, {"max_length", longest}};
  // Each pack is one micro-batch.
  return {{"packing", true}, {"per_device_train_batch_size", 1}, {"max_length", job.batch * longest}};
}

Keywords sft_arguments(const Job& job, Calls& calls) {
  Keywords arguments = trl_arguments(job, calls);
  const DatasetFormat format = job.sft.format;
  arguments.set_if(format == DatasetFormat::conversation || format == DatasetFormat::chat,
                   "assistant_only_loss", true);
  // It follows from the columns only where they are a prompt and a completion.
  arguments.set_if(format == DatasetFormat::tokenized, "completion_only_loss", true);
  arguments.set_if(job.sft.max_length > 0, "max_length", job.sft.max_length);
  arguments.set_if(job.sft.loss != SftLoss::by_default, "loss_type",
                   std::string(magic_enum::enum_name(job.sft.loss)));
  arguments.set_if(job.loader.pad_to > 0, "pad_to_multiple_of", job.loader.pad_to);
  arguments.update(packing_arguments(job));
  return arguments;
}

Expression table_of(const char* examples) { return call("datasets.Dataset.from_list", {named(examples)}); }

Keywords optimizer_part(const Job& job) {
  Keywords part;
  part.set_if(builds_optimizer(job), "optimizers", call("alone", {own_optimizer(job)}));
  return part;
}

}  // namespace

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
  arguments.update(optimizer_arguments(job));

  const ObjectiveSettings& objective = job.objective;
  arguments.set_if(objective.label_smoothing > 0, "label_smoothing_factor", objective.label_smoothing);
  if (const auto averages = job.workaround == Workaround::average_tokens ? true : objective.average_tokens)
    arguments.set("average_tokens_across_devices", *averages);
  if (const char* precision = switch_for(job.numerics.precision)) arguments.set(precision, true);
  arguments.set_if(job.numerics.autocast_too, "bf16", true);
  const Checkpointing checkpointing = job.sharding.checkpoints ? Checkpointing::off : job.model.checkpointing;
  arguments.set_if(checkpointing != Checkpointing::off, "gradient_checkpointing", true);
  arguments.set_if(checkpointing == Checkpointing::reentrant || checkpointing == Checkpointing::non_reentrant,
                   "gradient_checkpointing_kwargs",
                   OrderedJson{{"use_reentrant", checkpointing == Checkpointing::reentrant}});

  if (is_fsdp(job.layout)) arguments.update(fsdp_arguments(job, calls));
  if (is_zero(job.layout)) arguments.set("deepspeed", deepspeed_config(job));
  if (is_ulysses(job.layout)) arguments.set("parallelism_config", ulysses_config(job.layout));
  arguments.update(kernel_arguments(job));
  arguments.set_if(asks_for_cpu(job), "use_cpu", true);
  job.save_step > 0 ? arguments.set("save_steps", job.save_step) : arguments.set("save_strategy", "no");
  arguments.update({{"logging_steps", 1}, {"report_to", "none"}, {"disable_tqdm", true}});
  return arguments;
}

Keywords trl_arguments(const Job& job, Calls& calls) {
  Keywords arguments = training_arguments(job, calls);
  const auto switch_off = [&](const char* name) {
    arguments.set_if(!arguments.tree().contains(name), name, false);
  };
  switch_off("bf16");
  // Where it is reentrant it drops the load-balancing loss, and would hide what else is wrong.
  // Each architecture has cases of its own for checkpointing, and a prefix cannot have it.
  // Watching a layer within it would cut a compiled graph into pieces.
  if (job.objective.load_balancing > 0 || has_own_oracle(job) || job.adapter.method == Method::prefix ||
      job.sharding.checkpoints || job.kernels.compiler != Compiler::none)
    switch_off("gradient_checkpointing");
  return arguments;
}

void add_training(const Job& job, Calls& calls) {
  if (job.model.cache) calls.add(Stage::trainer, "trainer.model.config.use_cache", true);
  if (job.loader.by_length) {  // no constructor takes both the older name and the newer
    calls.add(Stage::trainer, "trainer.args.group_by_length", true);
    calls.add(Stage::trainer, "trainer.args.train_sampling_strategy", "group_by_length");
  }
  Keywords resuming;
  resuming.set_if(!job.paths.restore.empty(), "resume_from_checkpoint", named("restore"));
  calls.add(Stage::run, "", call("trainer.train", {}, resuming));
  if (reloads(job)) calls.add(Stage::save, "", call("trainer.save_model", {named("saved")}));
}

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
  parts.update(optimizer_part(job));
  calls.add(Stage::trainer, "trainer", call("transformers.Trainer", {}, parts));
  if (job.task == Task::train) return add_training(job, calls);
  calls.add(Stage::run, "result",
            call(job.task == Task::predict ? "trainer.predict" : "trainer.evaluate", {dataset_of(job)}));
}

Keywords trl_parts(const Job& job, Calls& calls) {
  calls.add(Stage::setup, "", call("transformers.set_seed", {named("seed")}));
  calls.add(Stage::setup, "tokenizer",
            call("transformers.AutoTokenizer.from_pretrained", {named("tokenizer_folder")}));
  Keywords parts{{"model", named("model")},
                 {"args", named("arguments")},
                 {"train_dataset", table_of("examples")},
                 {"processing_class", named("tokenizer")}};
  parts.set_if(job.loader.iterable, "train_dataset",
               call("datasets.Dataset.to_iterable_dataset", {table_of("examples")}));
  parts.update(optimizer_part(job));
  if (job.adapter.method != Method::full) parts.set("peft_config", peft_config(job));
  return parts;
}

void add_sft_trainer(const Job& job, Calls& calls) {
  calls.add(Stage::setup, "SFTTrainer", named("trl.SFTTrainer"));  // importing it patches transformers
  Keywords parts = trl_parts(job, calls);
  calls.add(job.sharding.zero_init ? Stage::setup : Stage::trainer, "arguments",
            call("trl.SFTConfig", {}, sft_arguments(job, calls)));
  parts.set_if(job.evaluation_step > 0, "eval_dataset", table_of("evaluation_examples"));
  parts.set_if(job.sft.format == DatasetFormat::formatted, "formatting_func",
               call("operator.itemgetter", {"body"}));
  calls.add(Stage::trainer, "trainer", call("SFTTrainer", {}, parts));
  add_training(job, calls);
}

}  // namespace tunefork
