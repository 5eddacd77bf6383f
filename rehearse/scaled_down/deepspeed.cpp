#include "rehearse/scaled_down/deepspeed.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/errors.h"
#include "rehearse/scaled_down/cases.h"

namespace tunefork {
namespace {

using nlohmann::json;

constexpr int calm_scale_power = 8;
// Between a tiny model's norms and its matrices, as the usual thresholds are for a real one.
constexpr int small_parameter = 64;

// A config's values by their dotted keys.
class DeepSpeedConfig {
 public:
  explicit DeepSpeedConfig(const std::string& text) : root_(json::parse(text)) {}

  json at(const std::string& key) const { return root_.contains(path(key)) ? root_.at(path(key)) : json(); }
  bool has(const std::string& key) const { return !at(key).is_null(); }
  std::string text() const { return root_.dump(); }

  void set(const std::string& key, const json& value) try {
    root_[path(key)] = value;
  } catch (const json::exception&) {
    throw BadInput(fmt::format("in the DeepSpeed config, {} must be a section with keys, such as {}",
                               key.substr(0, key.rfind('.')), key.substr(key.rfind('.') + 1)));
  }
  void replace_number(const std::string& key, const json& value) {
    if (at(key).is_number()) set(key, value);
  }
  void erase(const std::string& key) {
    if (!root_.contains(path(key))) return;
    if (json& section = root_.at(path(key).parent_pointer()); section.is_object())
      section.erase(path(key).back());
  }

 private:
  static json::json_pointer path(const std::string& key) {
    json::json_pointer pointer;
    for (std::size_t start = 0, end = 0; end != std::string::npos; start = end + 1) {
      end = key.find('.', start);
      pointer /= key.substr(start, end - start);
    }
    return pointer;
  }

  json root_;
};

std::string setting_for(const std::string& key) { return "deepspeed." + key; }

// Gives Trainer's setting `name` the value that the config has under `key`.
void agree_on(Launch& launch, const std::string& name, const std::string& key, const json& written) {
  Settings& settings = launch.settings;
  if (!written.is_number() && !written.is_boolean()) return;
  const bool given = settings.says(name);
  const auto same_as = [&](const std::string& value) {
    return written.is_boolean() ? written == !is_off(value) : written == json::parse(value, nullptr, false);
  };
  if (given) {
    if (written.is_boolean() ? written == settings.flag(name) : written == settings.number(name)) return;
    throw BadInput(fmt::format("{} is {} and {} is {}, which Trainer refuses", name, *settings.peek(name),
                               setting_for(key), written.dump()));
  }
  const auto known = settings.defaults.find(name);
  // axolotl's "auto", and the launcher's precision, could be either.
  const bool open =
      settings.peek(name) == "auto" || (written.is_boolean() && settings.says("mixed_precision"));
  if (same_as(known != settings.defaults.end() ? known->second.value : "")) return;
  if (!open && !launch.program.empty()) {
    settings.mark(
        setting_for(key), Standing::blocking,
        fmt::format(R"(Trainer refuses to start unless {} is the same, and the job does not give it; )"
                    R"(give it, or write "auto")",
                    name));
  }
  settings.defaults[name] = {written.dump(), "the DeepSpeed config has it, and Trainer demands the same"};
}

// What accelerate makes of its own flags when it is given no config.
DeepSpeedConfig launchers_config(Settings& settings) {
  DeepSpeedConfig config(R"({"train_batch_size": "auto", "train_micro_batch_size_per_gpu": "auto",
                             "gradient_accumulation_steps": "auto", "gradient_clipping": "auto"})");
  if (settings.says("deepspeed.gradient_clipping"))
    config.set("gradient_clipping", *settings.number("deepspeed.gradient_clipping"));
  return config;
}

void take_launchers_values(Settings& settings, const ScaledDownJob& plan, DeepSpeedConfig& config) {
  const auto fill = [&](const std::string& key, const json& value) {
    if (config.at(key) == "auto" || (!config.has(key) && settings.says(setting_for(key))))
      config.set(key, value);
  };
  if (settings.deepspeed_config().empty()) config.set("zero_optimization.stage", "auto");
  fill("zero_optimization.stage", zero_stage(plan.job.layout));
  const std::string gathers = "zero_optimization.stage3_gather_16bit_weights_on_model_save";
  fill(gathers, settings.is_on(setting_for(gathers)));
  for (const char* key :
       {"zero_optimization.offload_optimizer.device", "zero_optimization.offload_param.device"})
    fill(key, settings.word(setting_for(key)).value_or("none"));
}

void plan_own_optimizer(Settings& settings, Job& job, DeepSpeedConfig& config) {
  const std::optional<std::string> type = settings.word("deepspeed.optimizer.type");
  if (!type) return;
  const std::string parameters = "deepspeed.optimizer.params.";
  const bool decoupled = settings.flag(parameters + "adam_w_mode").value_or(true);
  settings.mark("optim", Standing::irrelevant, "DeepSpeed's optimizer replaces it");
  job.optimizer.algorithm = Algorithm::adamw;
  if (*type != "adamw" && (*type != "adam" || !decoupled)) {
    config.erase("optimizer");
    settings.mark(
        "deepspeed.optimizer.type", Standing::blocking,
        "of DeepSpeed's optimizers only AdamW and Adam with adam_w_mode are tested, so Trainer's AdamW ran");
    return settings.mark_under(parameters, Standing::not_tested, "their optimizer did not run");
  }
  job.sharding.own_optimizer = true;
  const bool of_torch = settings.flag(parameters + "torch_adam").value_or(false);
  if (!of_torch) {
    settings.remark("DeepSpeed's compiled Adam", Standing::not_tested,
                    "it chooses kernels, which the scaled-down job does not run");
    settings.mark(parameters + "torch_adam", Standing::not_tested, "the scaled-down job runs torch's AdamW");
    config.set("optimizer.params.torch_adam", true);
  }

  // What the section leaves out is the optimizer's own default, and not Trainer's setting.
  const auto unless_written = [&](const std::string& key, const std::vector<std::string>& names,
                                  const json& value) {
    if (config.has("optimizer.params." + key)) return false;
    for (const std::string& name : names)
      settings.mark(name, Standing::not_tested,
                    "DeepSpeed's optimizer does not get it, since its section lacks " + key);
    settings.assume(parameters + key, value.dump(), "the optimizer's default");
    return true;
  };
  OptimizerSettings& optimizer = job.optimizer;
  const bool scheduled = config.has("scheduler.params.warmup_max_lr");
  if (!scheduled && unless_written("lr", {"learning_rate"}, 1e-3)) optimizer.rate = 1e-3;
  if (unless_written("eps", {"adam_epsilon"}, 1e-8)) optimizer.epsilon = 1e-8;
  if (unless_written("betas", {"adam_beta1", "adam_beta2"}, {0.9, 0.999})) {
    optimizer.beta1 = 0.9;
    optimizer.beta2 = 0.999;
  }
  if (const double decay = of_torch ? 0.01 : 0; unless_written("weight_decay", {"weight_decay"}, decay)) {
    optimizer.weight_decay = decay;
    if (!of_torch) config.set("optimizer.params.weight_decay", decay);
  }
}

void plan_own_schedule(Settings& settings, ScaledDownJob& plan, DeepSpeedConfig& config) {
  const std::optional<std::string> type = settings.word("deepspeed.scheduler.type");
  if (!type) return;
  const std::string parameters = "deepspeed.scheduler.params.";
  const std::map<std::string, Schedule> followed{{"warmuplr", Schedule::constant},
                                                 {"warmupdecaylr", Schedule::linear},
                                                 {"warmupcosinelr", Schedule::cosine}};
  if (!followed.contains(*type)) {
    config.erase("scheduler");
    settings.mark("deepspeed.scheduler.type", Standing::blocking,
                  "the reference has WarmupLR, WarmupDecayLR and WarmupCosineLR, so the scaled-down job runs "
                  "Trainer's schedule in its place");
    return settings.mark_under(parameters, Standing::not_tested, "their schedule did not run");
  }
  Job& job = plan.job;
  settings.mark("lr_scheduler_type", Standing::irrelevant, "DeepSpeed's schedule replaces it");
  job.sharding.own_schedule = true;
  job.sharding.log_warmup = config.at("scheduler.params.warmup_type") != "linear";
  job.optimizer.schedule = followed.at(*type);

  if (!config.has("scheduler.params.warmup_num_steps")) {
    settings.defaults.try_emplace(parameters + "warmup_num_steps", "1000", "DeepSpeed's default");
    const std::int64_t steps = *settings.integer(parameters + "warmup_num_steps", 0);
    config.set("scheduler.params.warmup_num_steps", steps);
    plan.warmup = static_cast<double>(steps);
    for (const char* name : {"warmup_steps", "warmup_ratio"})
      settings.mark(name, Standing::not_tested,
                    "DeepSpeed's schedule does not get it, since its section lacks warmup_num_steps");
  }

  if (job.optimizer.schedule != Schedule::cosine && !config.has("scheduler.params.warmup_max_lr")) {
    // In recent releases WarmupLR takes the optimizer's rate.
    const std::string highest = parameters + "warmup_max_lr";
    if (job.optimizer.schedule == Schedule::linear)
      settings.defaults.try_emplace(highest, "0.001", "DeepSpeed's default");
    if (const std::optional<double> rate = settings.number(highest)) {
      job.optimizer.rate = *rate;
      for (const char* name : {"learning_rate", "deepspeed.optimizer.params.lr"})
        settings.mark(name, Standing::not_tested,
                      "DeepSpeed's schedule replaces it, since its section lacks warmup_max_lr");
    }
  }

  const json total = config.at("scheduler.params.total_num_steps");
  // Releases differ in whether an epoch's short last step counts.
  const double slack = plan.max_steps > 0 ? 0 : std::ceil(plan.epochs);
  if (total.is_number() && (plan.rows || plan.max_steps > 0)) {
    const std::int64_t steps = plan.max_steps > 0 ? plan.max_steps : steps_of(plan);
    if (std::abs(total.get<double>() - static_cast<double>(steps)) > slack)
      settings.mark(
          parameters + "total_num_steps", Standing::blocking,
          fmt::format(R"(the job takes {} steps, and Trainer refuses any other number; write "auto")",
                      steps));
  }
}

void plan_offload(Settings& settings, const Job& job, DeepSpeedConfig& config) {
  for (const std::string section :
       {"zero_optimization.offload_optimizer", "zero_optimization.offload_param"}) {
    const std::string device = section + ".device";
    config.erase(section + ".nvme_path");
    if (config.at(device) == "nvme") {
      config.set(device, "cpu");
      settings.mark(setting_for(device), Standing::blocking,
                    "NVMe offload needs a compiled library, so the scaled-down job offloads to the CPU");
    }
    const bool offloads_parameters = section.ends_with("param");
    if (config.at(device) != "cpu" || zero_stage(job.layout) < (offloads_parameters ? 3 : 1)) {
      settings.mark_under(setting_for(section), Standing::irrelevant, "nothing of the kind is offloaded");
    } else if (offloads_parameters && !job.sharding.offload) {
      config.erase(section);
      settings.mark_under(setting_for(section), Standing::blocking,
                          "the scaled-down job offloads the parameters only together with the optimizer");
    }
  }
  if (!job.sharding.offload || job.sharding.own_optimizer ||
      config.at("zero_force_ds_cpu_optimizer") == false)
    return;
  config.set("zero_force_ds_cpu_optimizer", false);
  settings.remark("DeepSpeed's compiled Adam", Standing::not_tested,
                  "it chooses kernels, which the scaled-down job does not run");
}

// settings.yml says what each of these means for a pass.
void leave_out_what_cannot_run(Settings& settings, const Job& job, DeepSpeedConfig& config) {
  // They would write to the user's folders and servers, need compiled code, or change the arithmetic.
  static const RE2 left_out(
      R"(deepspeed\.(tensorboard|wandb|csv_monitor|comet|flops_profiler|comms_logger|nebula|autotuning|aio|compile|)"
      R"(elasticity|amp|torch_autocast|tensor_parallel|sequence_parallel_size|pipeline|compression_training|)"
      R"(curriculum_learning|data_efficiency|progressive_layer_drop|sparse_attention|hybrid_engine|)"
      R"(bf16\.bf16_\w+|fp16\.fp16_\w+|zero_optimization\.(?:zero_quantized_\w+|zero_hpz_\w+|mics_\w+|zenflow))(?:\..*)?)");
  for (const std::string& name : settings.names_under("deepspeed.")) {
    if (std::string key; RE2::FullMatch(name, left_out, &key)) config.erase(key);
    if (name.ends_with(".enabled") && !settings.is_on(name)) {
      settings.mark_under(name.substr(0, name.rfind('.') + 1), Standing::irrelevant, "it is switched off");
    }
  }
  const std::string precision = job.numerics.precision == Precision::fp16_autocast   ? "fp16"
                                : job.numerics.precision == Precision::bf16_autocast ? "bf16"
                                                                                     : "fp32";
  for (const std::string kind : {"fp16", "bf16"}) {
    if (kind != precision)
      settings.mark_under(setting_for(kind + "."), Standing::irrelevant, "it is switched off");
  }
  for (const char* key : {"communication_data_type", "data_types.grad_accum_dtype"}) {
    if (!config.has(key) || config.at(key) == "fp32" || config.at(key) == precision) continue;
    config.erase(key);
    settings.mark(setting_for(key), Standing::blocking,
                  "the reference has no tolerance for it in a job in " + precision);
  }
}

void shrink_sizes(const Job& job, DeepSpeedConfig& config) {
  config.replace_number("train_micro_batch_size_per_gpu", job.batch);
  config.replace_number("gradient_accumulation_steps", job.accumulation);
  config.replace_number("train_batch_size", job.batch * job.accumulation * ranks(job.layout));
  config.replace_number("scheduler.params.warmup_num_steps", job.optimizer.warmup);
  config.replace_number("scheduler.params.total_num_steps", "auto");

  // The defaults are as far above a tiny model's size as any number that is written.
  const auto at_most = [&](const std::string& key, int most) {
    if (!config.has(key) || (config.at(key).is_number() && config.at(key) > most)) config.set(key, most);
  };
  if (config.at("zero_optimization").is_object()) {
    at_most("zero_optimization.reduce_bucket_size", job.sharding.bucket);
    at_most("zero_optimization.allgather_bucket_size", job.sharding.bucket);
  }
  if (zero_stage(job.layout) == 3) {
    at_most("zero_optimization.stage3_prefetch_bucket_size", job.sharding.bucket);
    at_most("zero_optimization.stage3_param_persistence_threshold", small_parameter);
  }
  // From a higher scale, every one of a few steps could be skipped while it comes down.
  if (job.numerics.precision == Precision::fp16_autocast) {
    at_most("fp16.initial_scale_power", calm_scale_power);
    if (!config.has("fp16.enabled")) config.set("fp16.enabled", true);
  }
}

}  // namespace

void agree_with_deepspeed(Launch& launch, const ScaledDownJob& plan) {
  Settings& settings = launch.settings;
  if (!is_zero(plan.job.layout) || settings.deepspeed_config().empty()) return;
  const DeepSpeedConfig config(settings.deepspeed_config());
  for (const auto& [name, key] : std::vector<std::pair<const char*, const char*>>{
           {"per_device_train_batch_size", "train_micro_batch_size_per_gpu"},
           {"gradient_accumulation_steps", "gradient_accumulation_steps"},
           {"max_grad_norm", "gradient_clipping"},
           {"learning_rate", "optimizer.params.lr"},
           {"learning_rate", "scheduler.params.warmup_max_lr"},
           {"adam_epsilon", "optimizer.params.eps"},
           {"weight_decay", "optimizer.params.weight_decay"},
           {"warmup_steps", "scheduler.params.warmup_num_steps"},
           {"fp16", "fp16.enabled"},
           {"bf16", "bf16.enabled"},
           {"bf16", "bfloat16.enabled"}})
    agree_on(launch, name, key, config.at(key));
  agree_on(launch, "adam_beta1", "optimizer.params.betas", config.at("optimizer.params.betas.0"));
  agree_on(launch, "adam_beta2", "optimizer.params.betas", config.at("optimizer.params.betas.1"));
}

void plan_deepspeed(Settings& settings, ScaledDownJob& plan) {
  Job& job = plan.job;
  if (!is_zero(job.layout)) {
    settings.mark("deepspeed", Standing::irrelevant, "DeepSpeed is off");
    return settings.mark_under("deepspeed.", Standing::irrelevant, "DeepSpeed is off");
  }
  DeepSpeedConfig config = settings.deepspeed_config().empty() ? launchers_config(settings)
                                                               : DeepSpeedConfig(settings.deepspeed_config());
  take_launchers_values(settings, plan, config);
  for (const std::string& name : settings.names_under("deepspeed")) {
    if (settings.says(name)) settings.text(name);  // refuses what only running the script could tell
    settings.count_as_read(name);
  }
  const std::int64_t rows_a_step = std::int64_t{job.batch} * job.accumulation * ranks(job.layout);
  if (config.at("train_batch_size").is_number() && config.at("train_batch_size") != rows_a_step)
    settings.mark(
        "deepspeed.train_batch_size", Standing::blocking,
        fmt::format(
            "the batch size, the accumulation and the {} GPUs make {}, and Trainer refuses any other number",
            ranks(job.layout), rows_a_step));

  if (!config.has("gradient_clipping")) {
    settings.defaults.try_emplace("deepspeed.gradient_clipping", "0", "DeepSpeed's default");
    job.optimizer.clip = settings.number("deepspeed.gradient_clipping").value_or(0);
    settings.mark("max_grad_norm",
                  settings.says("max_grad_norm") ? Standing::not_tested : Standing::irrelevant,
                  "DeepSpeed does not get it, since its config lacks gradient_clipping");
  } else if (config.at("gradient_clipping").is_number()) {
    job.optimizer.clip = config.at("gradient_clipping");
  }
  plan_own_optimizer(settings, job, config);
  plan_own_schedule(settings, plan, config);
  plan_offload(settings, job, config);
  leave_out_what_cannot_run(settings, job, config);
  job.sharding.fp32_accumulation = job.numerics.precision == Precision::bf16_autocast &&
                                   config.at("data_types.grad_accum_dtype") == "fp32";
  plan.deepspeed = config.text();
}

std::string deepspeed_config_for(const ScaledDownJob& plan, const Job& job) {
  DeepSpeedConfig config(plan.deepspeed);
  const OptimizerSettings& real = plan.job.optimizer;
  const OptimizerSettings& own = job.optimizer;
  // "auto" follows Trainer by itself, and a key that is absent stays so unless the case changes its value.
  const auto follow = [&](const std::string& key, double value, bool changed) {
    if (config.at(key).is_number() || (!config.has(key) && changed)) config.set(key, value);
  };
  follow("gradient_clipping", own.clip, own.clip != real.clip);
  if (job.sharding.own_optimizer) {
    follow("optimizer.params.lr", own.rate, own.rate != real.rate);
    follow("optimizer.params.eps", own.epsilon, own.epsilon != real.epsilon);
  } else {
    config.erase("optimizer");
  }
  if (!job.sharding.own_schedule) {
    config.erase("scheduler");
  } else if (own.schedule != Schedule::cosine) {
    follow("scheduler.params.warmup_max_lr", own.rate, own.rate != real.rate);
    if (const json least = config.at("scheduler.params.warmup_min_lr"); least.is_number() && real.rate > 0)
      config.set("scheduler.params.warmup_min_lr", least.get<double>() * (own.rate / real.rate));
  }
  if (job.numerics.precision != plan.job.numerics.precision) {
    for (const char* key : {"fp16", "bf16", "bfloat16", "communication_data_type", "data_types"})
      config.erase(key);
  }
  if (job.sharding.offload && !job.sharding.own_optimizer) config.set("zero_force_ds_cpu_optimizer", false);
  shrink_sizes(job, config);
  return config.text();
}

std::string deepspeed_value(const std::string& config, const std::string& name) {
  if (config.empty()) return "";
  const json value = DeepSpeedConfig(config).at(name.substr(name.find('.') + 1));
  return value.is_null() ? "" : value.dump();
}

}  // namespace tunefork
