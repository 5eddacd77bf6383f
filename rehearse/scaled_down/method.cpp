// What the job trains, and on which loss.
#include <fmt/ranges.h>
#include <re2/re2.h>

#include <cmath>
#include <utility>

#include "base/errors.h"
#include "base/text.h"
#include "reference/parameters.h"
#include "rehearse/input/scope.h"
#include "rehearse/scaled_down/plan.h"

namespace tunefork {
namespace {

void plan_head(Launch& launch, const UserModel& model, const DataFacts& data, ScaledDownJob& plan) {
  Settings& settings = launch.settings;
  Job& job = plan.job;
  const std::string task = settings.word("task_type").value_or("");
  const std::optional<std::int64_t> classes = settings.integer("num_labels", 1);
  const std::string problem = settings.word("problem_type").value_or(model.problem_type);
  // A language model's data may have a column of labels too.
  const bool says_causal = task == "causal_lm" || front_end_of(launch) != FrontEnd::none;
  const bool hinted = data.kind == Kind::labelled ||
                      RE2::PartialMatch(fs::path(launch.program).filename().string(), "glue|classif");
  const bool classifies =
      task == "seq_cls" || classes || !problem.empty() || model.classifies || (hinted && !says_causal);
  if (!RE2::FullMatch(task, "|causal_lm|seq_cls")) {
    settings.mark("task_type", Standing::blocking,
                  "the scaled-down job has a causal or a classification head");
    plan.obstacle = other_objective("another head", settings.quoted("task_type"));
  } else if (data.kind == Kind::preference) {
    plan.obstacle = other_objective("a preference loss", "its rows are preferences");
  } else if (model_of(job.shape).is_encoder && !classifies) {
    settings.remark("BERT's task", Standing::blocking, "nothing says that the job classifies sequences");
    plan.obstacle =
        "the job does not say what BERT is trained for, and tunefork rehearses it only as a sequence "
        "classifier; if it is one, give --num_labels or labelled --data";
  }
  if (!classifies) return;
  const std::int64_t count = classes.value_or(model.classes);
  job.objective.head = problem.starts_with("multi")            ? Head::multi_label
                       : problem == "regression" || count == 1 ? Head::regression
                                                               : Head::single_label;
  job.objective.classes = count == 1 || count == 2 ? static_cast<int>(count) : 3;
}

// peft passes over them in silence, as long as another target names a layer.
Words targets_without_layer(Job job) {
  Words idle = std::exchange(job.adapter.targets, {});
  std::erase_if(idle, [&](const std::string& target) {
    job.adapter.targets = {target};
    return std::ranges::any_of(added_parameters(job), [&](const Parameter& added) {
      return added.name.find(".lora_") != std::string::npos || added.name == target + ".weight";
    });
  });
  return idle;
}

bool adapts_mixture(const Job& job) {
  return std::ranges::any_of(added_parameters(job), [](const Parameter& added) {
    return RE2::PartialMatch(added.name, R"(\.(experts\..*|gate)\.lora_)");
  });
}

void plan_lora(Launch& launch, ScaledDownJob& plan) {
  constexpr std::int64_t widest = 8;
  Settings& settings = launch.settings;
  AdapterSettings& adapter = plan.job.adapter;
  adapter.method = Method::lora;
  settings.defaults.try_emplace("lora_r", "8", "peft's default");
  const std::int64_t rank = plan.lora_rank = *settings.integer("lora_r", 1);
  settings.defaults.try_emplace("lora_alpha",
                                front_end_of(launch) == FrontEnd::llama_factory
                                    ? Default{std::to_string(2 * rank), "LLaMA-Factory's default"}
                                    : Default{"8", "peft's default"});
  adapter.rank = static_cast<int>(std::min(rank, widest));
  adapter.rank_stabilised = settings.flag("use_rslora").value_or(false);
  // The same scale at the smaller rank.
  const double shrinking = static_cast<double>(adapter.rank) / static_cast<double>(rank);
  adapter.alpha =
      *settings.number("lora_alpha") * (adapter.rank_stabilised ? std::sqrt(shrinking) : shrinking);
  adapter.targets = settings.list("lora_target_modules");
  adapter.all_linear = settings.flag("lora_target_linear").value_or(false) ||
                       (adapter.targets.size() == 1 && RE2::FullMatch(adapter.targets[0], "all|all.linear"));
  if (std::ranges::any_of(adapter.targets, [](const std::string& target) {
        return !RE2::FullMatch(target, R"([\w.-]+)") || RE2::PartialMatch(target, R"(\.\d+\.)");
      })) {
    settings.mark(
        "lora_target_modules", Standing::blocking,
        "a pattern or a layer's number does not fit a tiny model, so all its linear layers are adapted");
    adapter.all_linear = true;
  }
  if (adapter.all_linear) adapter.targets.clear();
  if (const Words idle = targets_without_layer(plan.job); !idle.empty())
    settings.mark("lora_target_modules", Standing::blocking,
                  fmt::format("the model has no layer called {}", fmt::join(idle, " or ")));
  if (adapts_mixture(plan.job)) {
    settings.remark("LoRA on the experts or their router", Standing::blocking,
                    "releases differ in whether they are linear layers, so only attention is adapted");
    adapter.all_linear = false;
    adapter.targets = model_of(plan.job.shape).anatomy.attention;
  }
  if (!adapter.all_linear && adapter.targets.empty())
    settings.assume("lora_target_modules", joined(model_of(plan.job.shape).anatomy.attention),
                    "the job does not say which layers it adapts");
  adapter.also_train = settings.list("lora_modules_to_save");
  if (settings.is_on("lora_dropout")) adapter.dropout = settings.number("lora_dropout").value_or(0);
  if (adapter.dropout >= 1)
    throw BadInput(fmt::format("{} would drop every input of the adapter; give a rate below 1",
                               settings.quoted("lora_dropout")));
}

void plan_virtual_tokens(Settings& settings, Method method, AdapterSettings& adapter) {
  constexpr std::int64_t most = 16;  // a tiny model has few positions
  adapter.method = method;
  settings.defaults.try_emplace("num_virtual_tokens", "4", "the job does not say how many");
  adapter.virtual_tokens = static_cast<int>(std::min(*settings.integer("num_virtual_tokens", 1), most));
  if (method == Method::prefix)
    return settings.mark_under("prompt_tuning_", Standing::irrelevant, "a prefix does not use it");
  if (lowered(settings.peek("prompt_tuning_init").value_or("")) != "text")
    return settings.mark("prompt_tuning_init_text", Standing::irrelevant,
                         "the prompt does not start from it");
  adapter.start = Start::from_text;
  settings.count_as_read("prompt_tuning_init");
  settings.mark("prompt_tuning_init_text", Standing::not_tested,
                "the tiny model has a text in its own words");
}

void plan_adapter(Launch& launch, ScaledDownJob& plan) {
  Settings& settings = launch.settings;
  Job& job = plan.job;
  AdapterSettings& adapter = job.adapter;
  const std::string named = settings.word("adapter").value_or("");
  const std::optional<bool> switched = settings.flag("use_peft");
  // TRL's script makes no adapter without its switch, and other programs may.
  const bool open = named.empty() && !settings.has("adapter") && !settings.has("use_peft") &&
                    front_end_of(launch) != FrontEnd::trl;
  const bool has_prompt = settings.says("num_virtual_tokens") || settings.says("prompt_tuning_init");
  if (RE2::FullMatch(named, "pt|prompt.tuning|prefix.tuning") ||
      (open && has_prompt && !settings.has_any_under("lora_"))) {
    plan_virtual_tokens(settings, named.starts_with("prefix") ? Method::prefix : Method::prompt, adapter);
  } else if (!RE2::FullMatch(named, "|full|q?lora")) {
    settings.mark("adapter", Standing::blocking,
                  "the scaled-down job trains all weights, LoRA, a prompt or a prefix");
  } else if (named.ends_with("lora") || switched.value_or(false) ||
             (open && (settings.has_any_under("lora_") || settings.is_on("load_in_4bit")))) {
    plan_lora(launch, plan);
  }
  if (open) {
    settings.assume("adapter", name(adapter.method), "the job does not name its method");
  }
  if (adapter.method != Method::lora) {
    for (const char* name : {"lora_r", "lora_alpha", "lora_dropout", "lora_bias", "use_rslora",
                             "lora_target_modules", "lora_target_linear", "lora_modules_to_save"})
      settings.mark(name, Standing::irrelevant, "LoRA is off");
  }
  if (adapter.method == Method::full && job.objective.head == Head::causal && plan.obstacle.empty())
    settings.mark("task_type", Standing::irrelevant, "there is no adapter");

  const std::int64_t bits = settings.integer("quantization_bit", 1).value_or(16);
  const bool four_bits = settings.flag("load_in_4bit").value_or(false) || named == "qlora" || bits == 4;
  if (four_bits && adapter.method == Method::lora && !is_fsdp(job.layout) && !is_zero(job.layout) &&
      job.model.mapping == Mapping::none) {
    adapter.method = Method::qlora;
    adapter.prepare_for_kbit = true;
  } else if (!four_bits && bits >= 16) {
    for (const char* name : {"load_in_4bit", "quantization_bit"})
      settings.mark(name, Standing::irrelevant, "it changes nothing at this value");
  } else {
    const char* const reason = "the scaled-down job is quantised only in plain NF4, under LoRA, unsharded";
    settings.remark("quantised weights", Standing::not_tested, reason);
    if (named == "qlora") settings.mark("adapter", Standing::not_tested, reason);
  }
}

}  // namespace

std::optional<bool> masks_prompt(Settings& settings) {
  if (settings.word("stage") == "pt") return false;
  const std::optional<bool> trains_on_it = settings.flag("train_on_inputs");
  const std::optional<bool> only_completion = settings.flag("completion_only_loss");
  const std::optional<bool> only_assistant = settings.flag("assistant_only_loss");
  if (settings.text("response_template") || only_completion.value_or(false) || only_assistant.value_or(false))
    return true;
  if (trains_on_it) return !*trains_on_it;
  return only_completion ? only_completion : only_assistant;
}

bool resizes_table(Settings& settings) {
  // axolotl resizes whenever its config adds tokens.
  return settings.flag("resize_vocab").value_or(false) || settings.has_any_under("special_tokens.") ||
         settings.is_on("tokens");
}

void plan_method(Launch& launch, const UserModel& model, const DataFacts& data, ScaledDownJob& plan) {
  Settings& settings = launch.settings;
  Job& job = plan.job;
  plan_head(launch, model, data, plan);
  plan_adapter(launch, plan);
  job.model.dropout = model.dropout;
  // The rows that it adds are the library's choice, so they must be looked at before training.
  const bool can_resize = job.adapter.method == Method::full && job.objective.head == Head::causal &&
                          !job.sharding.zero_init && job.sharding.original_parameters;
  if (settings.flag("resize_vocab").value_or(false) && can_resize) job.model.added_tokens = 1;
  if (!settings.is_on("resize_vocab")) settings.mark("resize_vocab", Standing::irrelevant, "it is off");
  if (model.has_own_code && settings.is_on("trust_remote_code"))
    settings.mark("trust_remote_code", Standing::blocking,
                  "the model's config names code of its own, and the scaled-down job runs transformers'");

  const std::optional<bool> masks = masks_prompt(settings);
  const bool on_all = !masks.value_or(data.kind != Kind::text && settings.word("stage") != "pt");
  job.rows = {.ragged = true, .labels = on_all ? Labels::all : Labels::completion};
  if (!masks && job.objective.head == Head::causal)
    settings.assume("train_on_inputs", on_all ? "true" : "false", "the job does not say what it masks");
  job.objective.label_smoothing = *settings.number("label_smoothing_factor");
  job.objective.average_tokens = settings.flag("average_tokens_across_devices");
  settings.defaults["padding_side"] = {data.pads_left ? "left" : "right",
                                       data.kind ? "the tokenizer's" : "no tokenizer was looked at"};
  job.loader.padding = settings.word("padding_side") == "left" ? Side::left : Side::right;
  if (data.pad_is_eos) job.loader.pad_token = PadToken::eos;

  const std::optional<bool> reentrant = settings.flag("use_reentrant");
  if (settings.peek("gradient_checkpointing") == "unsloth" ||
      settings.peek("gradient_checkpointing") == "offload") {
    settings.mark("gradient_checkpointing", Standing::not_tested,
                  "it chooses kernels, which the scaled-down job does not run");
  } else if (!settings.flag("disable_gradient_checkpointing").value_or(false) &&
             *settings.flag("gradient_checkpointing")) {
    job.model.checkpointing = !reentrant   ? Checkpointing::by_default
                              : *reentrant ? Checkpointing::reentrant
                                           : Checkpointing::non_reentrant;
  }
  if (job.model.checkpointing == Checkpointing::off)
    settings.mark("use_reentrant", Standing::irrelevant, "gradient checkpointing is off");

  const std::string attention = settings.peek("attn_implementation").value_or("");
  if (attention != "eager" && attention != "sdpa") return;
  settings.count_as_read("attn_implementation");
  job.model.attention = attention == "eager" ? Attention::eager : Attention::sdpa;
}

}  // namespace tunefork
