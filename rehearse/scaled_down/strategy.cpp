// How many devices the job takes, and how it spreads over them.
#include <fmt/ranges.h>
#include <re2/re2.h>

#include <algorithm>

#include "base/errors.h"
#include "base/text.h"
#include "rehearse/scaled_down/plan.h"

namespace tunefork {
namespace {

constexpr std::int64_t most_ranks = 1'000'000;

// Nothing if the job leaves it to the machine.
std::optional<std::int64_t> ranks_of(Launch& launch) {
  Settings& settings = launch.settings;
  if (const auto processes = settings.integer("launcher.num_processes", 1)) return processes;
  const std::optional<std::int64_t> visible = launch.gpus > 0 ? std::optional(launch.gpus) : std::nullopt;
  const char* const per_node = "launcher.nproc_per_node";
  if (launch.launcher != Launcher::torchrun && launch.launcher != Launcher::deepspeed &&
      !settings.has(per_node))
    return visible;
  if (const auto included = settings.text("launcher.include");
      included && included->find(':') != std::string::npos)
    return std::ranges::count(*included, ',') + std::ranges::count(*included, ':');

  std::optional<std::int64_t> each =
      launch.launcher == Launcher::torchrun && !settings.has(per_node) ? 1 : visible;
  if (settings.has(per_node) && !RE2::FullMatch(settings.word(per_node).value_or("auto"), "auto|gpu|-1"))
    each = settings.integer(per_node, 1);
  if (settings.has(per_node) && !settings.peek(per_node))
    settings.integer(per_node, 1);  // refuses an empty one
  // An elastic job names its least and its most nodes.
  std::int64_t nodes = 1;
  if (!RE2::FullMatch(settings.text("launcher.nnodes").value_or(""), R"(\d+:(\d{1,6}))", &nodes))
    nodes = settings.integer("launcher.nnodes", 1).value_or(1);
  if (nodes == 1) settings.mark("launcher.nnodes", Standing::irrelevant, "it changes nothing at this value");
  return each ? std::optional(std::min(*each, most_ranks) * std::min(nodes, most_ranks)) : std::nullopt;
}

// accelerate numbers FSDP's modes, and Trainer takes them as words. False if nothing is sharded.
bool plan_fsdp_mode(Settings& settings, const Words& options, Sharding& sharding) {
  std::string mode = fmt::to_string(fmt::join(options, " "));
  for (const char* name : {"fsdp_sharding_strategy", "fsdp_reshard_after_forward"}) {
    const std::optional<std::string> value = settings.word(name);
    if (!value) continue;
    const std::map<std::string, const char*> numbered{
        {"1", "full_shard"},         {"2", "shard_grad_op"}, {"3", "no_shard"},         {"4", "hybrid_shard"},
        {"5", "hybrid_shard_zero2"}, {"true", "full_shard"}, {"false", "shard_grad_op"}};
    mode = numbered.contains(*value) ? numbered.at(*value) : *value;
    if (!RE2::FullMatch(mode, "full_shard|shard_grad_op|no_shard|_?hybrid_shard(_zero2)?"))
      throw BadInput(fmt::format("{} is '{}', which is none of FSDP's modes", name, *value));
  }
  const auto is = [&](const char* word) { return mode.find(word) != std::string::npos; };
  if (is("zero2"))
    settings.remark("hybrid sharding of gradients alone", Standing::blocking,
                    "the scaled-down job also shards the weights");
  sharding.shard = is("hybrid") ? Shard::hybrid : is("shard_grad_op") ? Shard::gradients_only : Shard::full;
  return !is("no_shard");
}

void plan_fsdp(Settings& settings, const UserModel& model, bool by_launcher, ScaledDownJob& plan) {
  Sharding& sharding = plan.job.sharding;
  Words options = settings.list("fsdp");
  for (std::string& option : options) option = lowered(option);
  for (const std::string& option : options) {
    if (!RE2::FullMatch(
            option, "true|1|false|full_shard|shard_grad_op|no_shard|hybrid_shard(_zero2)?|offload|auto_wrap"))
      throw BadInput(fmt::format(
          "fsdp has '{}'; use full_shard, shard_grad_op, no_shard, hybrid_shard, offload or auto_wrap",
          option));
  }
  if (!plan_fsdp_mode(settings, options, sharding)) {
    plan.job.layout.strategy = Strategy::ddp;
    settings.mark_under("fsdp", Standing::not_tested, "FSDP did not run");
    return settings.remark("FSDP without sharding", Standing::blocking, "the scaled-down job runs DDP");
  }
  const std::optional<std::int64_t> version = settings.integer("fsdp_version", 1);
  plan.job.layout.strategy = version == 2 ? Strategy::fsdp2 : Strategy::fsdp1;
  plan.stack_picks_fsdp = !version && !by_launcher;

  const auto has = [&](const char* option) { return std::ranges::count(options, option) > 0; };
  const std::string policy = settings.word("fsdp_auto_wrap_policy").value_or("");
  if (!RE2::FullMatch(policy, "|no_wrap|(size|transformer)_based_wrap"))
    settings.mark("fsdp_auto_wrap_policy", Standing::blocking,
                  "the scaled-down job has TRANSFORMER_BASED_WRAP, SIZE_BASED_WRAP and NO_WRAP");
  const bool by_size = settings.number("fsdp_min_num_params").value_or(0) > 0 && policy.empty();
  const bool wraps = policy.empty() ? has("auto_wrap") || has("true") : policy != "no_wrap";
  sharding.wrap = !wraps                                   ? Wrap::whole_model
                  : by_size || policy == "size_based_wrap" ? Wrap::by_size
                                                           : Wrap::by_layer;
  if (const Words layers = settings.list("fsdp_transformer_layer_cls_to_wrap");
      sharding.wrap == Wrap::by_layer && !layers.empty() && layers != Words{layer_class(model)})
    settings.mark("fsdp_transformer_layer_cls_to_wrap", Standing::blocking,
                  "the scaled-down job wraps the model's own layers, " + layer_class(model));
  sharding.offload = settings.flag("fsdp_offload_params").value_or(false) || has("offload");
  sharding.original_parameters = settings.flag("fsdp_use_orig_params").value_or(true) || version == 2;
  sharding.load_on_first_rank = settings.flag("fsdp_cpu_ram_efficient_loading").value_or(by_launcher);
  if (!settings.flag("fsdp_sync_module_states").value_or(true))
    settings.mark("fsdp_sync_module_states",
                  sharding.load_on_first_rank && version != 2 ? Standing::blocking : Standing::not_tested,
                  "the scaled-down job's ranks always start from the same weights");
  const std::string saved_as = settings.word("fsdp_state_dict_type").value_or(version == 2 ? "3" : "1");
  sharding.sharded_checkpoint = RE2::FullMatch(saved_as, "sharded_state_dict|3");
  if (!sharding.sharded_checkpoint && !RE2::FullMatch(saved_as, "full_state_dict|1"))
    settings.mark("fsdp_state_dict_type", Standing::blocking,
                  "the scaled-down job saves a FULL_STATE_DICT or a SHARDED_STATE_DICT");
  sharding.by_launcher = by_launcher;
  plan.saves_model = !sharding.sharded_checkpoint;
}

void plan_zero(Settings& settings, ScaledDownJob& plan) {
  const std::string zero = "deepspeed.zero_optimization.";
  // Without a config file, accelerate's default is stage 2.
  const std::int64_t stage =
      settings.integer(zero + "stage", 0).value_or(settings.is_on("deepspeed") ? 0 : 2);
  if (stage > 3) throw BadInput(fmt::format("ZeRO has no stage {}", stage));
  plan.job.layout.strategy =
      std::array{Strategy::zero0, Strategy::zero1, Strategy::zero2, Strategy::zero3}.at(stage);
  Sharding& sharding = plan.job.sharding;
  sharding.offload = stage > 0 && (settings.word(zero + "offload_optimizer.device").has_value() ||
                                   settings.flag(zero + "cpu_offload").value_or(false));
  sharding.zero_init = stage == 3 && settings.flag("launcher.zero3_init_flag").value_or(true);
  const std::string gathers = zero + "stage3_gather_16bit_weights_on_model_save";
  plan.saves_model = sharding.gather_to_save = settings.flag(gathers).value_or(false) || stage < 3;
  if (stage < 3) settings.mark_under(zero + "stage3_", Standing::irrelevant, "only ZeRO 3 uses it");
}

// A map that names one device only says where the whole model lies.
void plan_device_map(Settings& settings, ScaledDownJob& plan) {
  const std::string map =
      lowered(settings.peek("device_map").value_or(settings.peek("device_map.").value_or("")));
  const bool spreads = RE2::FullMatch(map, "auto|balanced");
  const bool on_first_gpu = RE2::FullMatch(map, R"(0|cuda(:0)?|\{\s*(""|'')\s*:\s*0\s*\})");
  Job& job = plan.job;
  if (job.layout.devices == 1 && (spreads || on_first_gpu)) {
    settings.mark_under(
        "device_map", Standing::not_tested,
        "it puts the whole model on the job's one GPU, and the scaled-down job leaves that to Trainer");
  } else if (spreads && !is_fsdp(job.layout)) {
    job.model.mapping = map == "auto" ? Mapping::automatic : Mapping::balanced;
    if (job.layout.strategy == Strategy::data_parallel) job.layout.strategy = Strategy::split;
    settings.count_as_read("device_map");
  }
}

}  // namespace

void plan_strategy(Launch& launch, const UserModel& model, int ranks, ScaledDownJob& plan) {
  Settings& settings = launch.settings;
  // accelerate's flags replace its config's kind of distribution.
  const bool by_flags = settings.is_on("launcher.use_fsdp") || settings.is_on("launcher.use_deepspeed") ||
                        settings.is_on("launcher.multi_gpu");
  const std::string distributed = by_flags ? "" : settings.word("launcher.distributed_type").value_or("");
  const bool launcher_fsdp = settings.flag("launcher.use_fsdp").value_or(false) || distributed == "fsdp";
  const bool fsdp = launcher_fsdp || settings.is_on("fsdp") || settings.is_on("fsdp_version");
  const bool deepspeed = settings.flag("launcher.use_deepspeed").value_or(false) ||
                         distributed == "deepspeed" ||
                         (settings.has_any_under("deepspeed.") &&
                          (settings.is_on("deepspeed") || launch.launcher != Launcher::accelerate));
  if (fsdp && deepspeed) throw BadInput("the job asks for both FSDP and DeepSpeed");
  const char* const other_kind = "the scaled-down job runs DDP, FSDP or ZeRO";
  if (!RE2::FullMatch(distributed, "|no|multi_gpu|multi_cpu|fsdp|deepspeed"))
    settings.mark("launcher.distributed_type", Standing::blocking, other_kind);
  if (settings.is_on("launcher.use_megatron_lm"))
    settings.mark("launcher.use_megatron_lm", Standing::blocking, other_kind);

  const bool several = RE2::FullMatch(settings.peek("device_map").value_or(""), "auto|balanced") || fsdp ||
                       deepspeed || distributed.starts_with("multi") ||
                       settings.flag("launcher.multi_gpu").value_or(false) ||
                       launch.launcher == Launcher::torchrun || launch.launcher == Launcher::deepspeed;
  const std::optional<std::int64_t> known = ranks > 0 ? ranks : ranks_of(launch);
  Layout& layout = plan.job.layout;
  layout.devices = static_cast<int>(std::min(known.value_or(several ? 2 : 1), most_ranks));
  if (!known)
    settings.assume("GPUs", std::to_string(layout.devices),
                    "the job does not say how many it takes; --ranks does");

  if (deepspeed) {
    plan_zero(settings, plan);
  } else if (fsdp && layout.devices > 1) {
    plan_fsdp(settings, model, launcher_fsdp, plan);
  } else if (layout.devices > 1) {
    layout.strategy = launch.launcher == Launcher::python ? Strategy::data_parallel : Strategy::ddp;
  }
  if (fsdp && layout.devices == 1) {
    settings.remark("FSDP on one GPU", Standing::blocking, "the scaled-down job runs FSDP only over several");
    settings.mark_under("fsdp", Standing::not_tested, "FSDP did not run");
  }
  if (fsdp && !is_fsdp(layout)) {
    for (const char* name : {"launcher.use_fsdp", "launcher.distributed_type"})
      settings.mark(name, Standing::not_tested, "FSDP did not run");
  }
  if (!fsdp) settings.mark_under("fsdp", Standing::irrelevant, "FSDP is off");
  plan_device_map(settings, plan);
}

}  // namespace tunefork
