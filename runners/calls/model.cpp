// Loads a job's model as its users would.
#include "reference/adapter.h"
#include "reference/objective.h"
#include "runners/calls/parts.h"

namespace tunefork {
namespace {

const char* implementation_of(const ModelSettings& model) {
  if (model.hub_kernels == HubKernels::attention) return "kernels-community/flash-attn2";
  switch (model.attention) {
    case Attention::eager: return "eager";
    case Attention::sdpa: return "sdpa";
    case Attention::flash: return "flash_attention_2";
    case Attention::by_default: break;
  }
  return nullptr;
}

OrderedJson device_map_of(const Job& job) {
  if (is_automatic(job.model.mapping)) return job.model.mapping == Mapping::balanced ? "balanced" : "auto";
  OrderedJson map;
  for (const auto& [module, device] : job.materials.device_map) map[module] = device;
  return map;
}

Keywords loading_arguments(const Job& job) {
  const ModelSettings& model = job.model;
  Keywords arguments{
      {"torch_dtype", named(job.numerics.precision == Precision::bf16 ? "torch.bfloat16" : "torch.float32")}};
  if (const char* implementation = implementation_of(model))
    arguments.set("attn_implementation", implementation);
  arguments.set_if(model.hub_kernels != HubKernels::none, "use_kernels",
                   model.hub_kernels == HubKernels::layers);
  arguments.set_if(model.mapping != Mapping::none, "device_map", device_map_of(job));
  if (is_sharded_on_loading(job.layout)) arguments.set("distributed_config", distributed_config(job.layout));
  for (const auto own : {adapter_of(job.adapter).loading, objective_of(job).loading}) {
    if (own != nullptr) arguments.update(own(job));
  }
  return arguments;
}

}  // namespace

Expression loaded_model(const Job& job, const std::string& folder) {
  return call("Model.from_pretrained", {named(folder)}, loading_arguments(job));
}

void add_model(const Job& job, Stage stage, const std::string& folder, Calls& calls) {
  if (job.model.hub_kernels != HubKernels::none) calls.set_variable("USE_HUB_KERNELS", "YES");
  calls.add(stage, "model", loaded_model(job, folder));
  if (has_own_oracle(job)) calls.add(stage, "", call("switch_off_dropout", {named("model")}));
  if (job.model.added_tokens > 0 && folder == "checkpoint") {
    calls.add(stage, "", call("model.resize_token_embeddings", {vocabulary(job)}));
    if (job.model.initialised_again) calls.add(stage, "", call("model.post_init"));
  }
  switch (job.workaround) {
    case Workaround::no_loss_kwargs: return calls.add(stage, "model.accepts_loss_kwargs", false);
    case Workaround::no_cache: return calls.add(stage, "model.config.use_cache", false);
    case Workaround::input_gradients: return calls.add(stage, "", call("model.enable_input_require_grads"));
    case Workaround::none:
    case Workaround::average_tokens:
    case Workaround::no_dispatch:
    case Workaround::strategy_variable: break;
  }
}

void switch_on_checkpointing(const Job& job, Stage stage, Calls& calls) {
  const Checkpointing kind = job.model.checkpointing;
  if (kind == Checkpointing::off) return;
  std::vector<Expression> options;
  if (kind != Checkpointing::by_default)
    options.emplace_back(OrderedJson{{"use_reentrant", kind == Checkpointing::reentrant}});
  calls.add(stage, "", call("model.gradient_checkpointing_enable", options));
}

Expression peft_config(const Job& job) {
  const Adapter& adapter = adapter_of(job.adapter);
  Keywords config;
  config.set_if(!objective_of(job).task_type.empty(), "task_type", objective_of(job).task_type);
  config.update(adapter.config(job));
  return call("peft." + adapter.config_class, {}, config);
}

void add_adapter(const Job& job, Calls& calls) {
  if (job.adapter.prepare_for_kbit)
    calls.add(Stage::adapter, "model", call("peft.prepare_model_for_kbit_training", {named("model")}));
  if (job.driver == Driver::accelerate) switch_on_checkpointing(job, Stage::adapter, calls);
  if (job.adapter.method == Method::full) return;
  calls.add(Stage::adapter, "config", peft_config(job));
  calls.add(Stage::adapter, "model", call("peft.get_peft_model", {named("model"), named("config")}));
}

}  // namespace tunefork
