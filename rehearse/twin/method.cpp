// What the job trains, and on which loss.
#include <fmt/format.h>
#include <re2/re2.h>

#include <cmath>

#include "rehearse/twin/plan.h"

namespace tunefork {
namespace {

// Its defaults are not Trainer's and peft's.
bool is_llama_factory(const Settings& settings) { return settings.has("stage") && settings.has("template"); }

void plan_head(Launch& launch, const UserModel& model, const DataFacts& data, Job& job) {
  Settings& settings = launch.settings;
  const std::string task = settings.word("task_type").value_or("");
  const std::optional<std::int64_t> classes = settings.integer("num_labels", 1);
  const std::string problem = settings.word("problem_type").value_or(model.problem_type);
  const bool classifies = task == "seq_cls" || classes || !problem.empty() || model.classifies ||
                          data.kind == Kind::labelled || RE2::PartialMatch(launch.program, "glue|classif");
  if (!RE2::FullMatch(task, "|causal_lm|seq_cls"))
    settings.mark("task_type", Standing::blocking, "the twin has a causal or a classification head");
  if (RE2::PartialMatch(fs::path(launch.program).filename().string(),
                        R"((?i)(^|[\W_])(dpo|grpo|ppo|kto|orpo|rloo|reward|rm|mlm|distill\w*)([\W_]|$))"))
    settings.remark("the loss of " + launch.program, Standing::blocking,
                    "its name says that it is not supervised fine-tuning");
  const bool encoder = job.shape.architecture == Architecture::bert;
  if (encoder && !classifies)
    settings.remark("BERT's task", Standing::blocking,
                    "the twin classifies sequences; say so with --num_labels or labelled --data");
  if (!classifies && !encoder) return;
  const std::int64_t count = classes.value_or(model.classes);
  job.head = problem.starts_with("multi")            ? Head::multi_label
             : problem == "regression" || count == 1 ? Head::regression
                                                     : Head::single_label;
  job.classes = count == 1 || count == 2 ? static_cast<int>(count) : 3;
}

void plan_lora(Settings& settings, Adapter& adapter) {
  constexpr std::int64_t widest = 8;
  const std::int64_t rank = settings.integer("lora_r", 1).value_or(8);
  adapter.rank = static_cast<int>(std::min(rank, widest));
  adapter.rank_stabilised = settings.flag("use_rslora").value_or(false);
  // The same scale at the twin's rank.
  const double shrinking = static_cast<double>(adapter.rank) / static_cast<double>(rank);
  adapter.alpha = settings.number("lora_alpha").value_or(is_llama_factory(settings) ? 2 * rank : 8) *
                  (adapter.rank_stabilised ? std::sqrt(shrinking) : shrinking);
  adapter.targets = settings.list("lora_target_modules");
  if (adapter.targets.empty() && is_llama_factory(settings)) adapter.targets = {"all"};
  adapter.all_linear = settings.flag("lora_target_linear").value_or(false) ||
                       (adapter.targets.size() == 1 && RE2::FullMatch(adapter.targets[0], "all|all.linear"));
  if (std::ranges::any_of(adapter.targets, [](const std::string& target) {
        return !RE2::FullMatch(target, R"([\w.-]+)") || RE2::PartialMatch(target, R"(\.\d+\.)");
      })) {
    settings.mark("lora_target_modules", Standing::not_tested,
                  "the twin has other layers, and adapts all linear ones");
    adapter.all_linear = true;
  }
  if (adapter.all_linear) adapter.targets.clear();
  adapter.also_train = settings.list("lora_modules_to_save");
}

void plan_adapter(Settings& settings, Job& job) {
  Adapter& adapter = job.adapter;
  const std::string named = settings.word("adapter").value_or(is_llama_factory(settings) ? "lora" : "");
  const std::optional<bool> switched = settings.flag("use_peft");
  const bool said_otherwise = settings.has("adapter") || settings.has("use_peft");
  if (RE2::FullMatch(named, "pt|prompt.tuning|prefix.tuning")) {
    adapter.method = named.starts_with("prefix") ? Method::prefix : Method::prompt;
    settings.integer("num_virtual_tokens", 1);
    if (settings.word("prompt_tuning_init") == "text") adapter.start = Start::from_text;
    settings.text("prompt_tuning_init_text");
  } else if (RE2::FullMatch(named, "q?lora") || switched.value_or(false) ||
             (!said_otherwise && (settings.has_any_under("lora_") || settings.is_on("load_in_4bit")))) {
    adapter.method = Method::lora;
    plan_lora(settings, adapter);
  } else if (!RE2::FullMatch(named, "|full")) {
    settings.mark("adapter", Standing::blocking, "the twin trains all weights, LoRA, a prompt or a prefix");
  }
  if (adapter.method != Method::lora) {
    for (const char* name : {"lora_r", "lora_alpha", "lora_dropout", "lora_target_modules",
                             "lora_target_linear", "lora_modules_to_save"})
      settings.mark(name, Standing::irrelevant, "LoRA is off");
  }

  const std::int64_t bits = settings.integer("quantization_bit", 1).value_or(16);
  const bool four_bits = settings.flag("load_in_4bit").value_or(false) || named == "qlora" || bits == 4;
  if (four_bits && adapter.method == Method::lora && !is_fsdp(job.layout) && !is_zero(job.layout) &&
      job.mapping == Mapping::none) {
    adapter.method = Method::qlora;
    adapter.prepare_for_kbit = true;
  } else if (four_bits || bits < 16) {
    settings.remark("quantised weights", Standing::not_tested,
                    "the twin has them only in 4 bits, under LoRA, unsharded");
  }
}

}  // namespace

std::optional<bool> masks_prompt(Settings& settings) {
  if (settings.word("stage") == "pt") return false;
  if (!RE2::FullMatch(settings.word("stage").value_or("sft"), "sft"))
    settings.mark("stage", Standing::blocking, "the twin's loss is that of supervised fine-tuning");
  const std::optional<bool> trains_on_it = settings.flag("train_on_inputs");
  const std::optional<bool> only_completion = settings.flag("completion_only_loss");
  if (settings.text("response_template") || only_completion.value_or(false)) return true;
  return trains_on_it ? std::optional(!*trains_on_it) : only_completion;
}

bool resizes_table(Settings& settings) {
  // axolotl resizes whenever its config adds tokens.
  return settings.flag("resize_vocab").value_or(false) || settings.has_any_under("special_tokens.") ||
         settings.is_on("tokens");
}

void plan_method(Launch& launch, const UserModel& model, const DataFacts& data, JobPlan& plan) {
  Settings& settings = launch.settings;
  Job& job = plan.job;
  plan_head(launch, model, data, job);
  plan_adapter(settings, job);
  if (settings.flag("resize_vocab").value_or(false) && job.adapter.method == Method::full &&
      job.head == Head::causal && !job.sharding.zero_init) {
    job.added_tokens = 1;
  } else if (settings.is_on("resize_vocab")) {
    settings.mark("resize_vocab", Standing::not_tested, "the twin resizes only a whole causal model");
  }

  const std::optional<bool> masks = masks_prompt(settings);
  const bool on_all = !masks.value_or(data.kind != Kind::text && settings.word("stage") != "pt");
  job.rows = {.ragged = true, .labels = on_all ? Labels::all : Labels::completion};
  if (!masks && !data.kind && job.head == Head::causal)
    plan.assumptions.emplace_back(
        "The job does not say what it masks, so it is read as training on completions.");
  job.label_smoothing = settings.number("label_smoothing_factor").value_or(0);
  job.average_tokens = settings.flag("average_tokens_across_devices");
  job.padding = settings.word("padding_side").value_or(data.pads_left ? "left" : "right") == "left"
                    ? Side::left
                    : Side::right;
  if (data.pad_is_eos) job.pad_token = PadToken::eos;

  const std::optional<bool> reentrant = settings.flag("use_reentrant");
  if (settings.peek("gradient_checkpointing") == "unsloth" ||
      settings.peek("gradient_checkpointing") == "offload") {
    settings.mark("gradient_checkpointing", Standing::not_tested,
                  "it chooses kernels, which the twin does not run");
  } else if (settings.flag("gradient_checkpointing")
                 .value_or(is_llama_factory(settings) &&
                           !settings.flag("disable_gradient_checkpointing").value_or(false))) {
    job.checkpointing = !reentrant   ? Checkpointing::by_default
                        : *reentrant ? Checkpointing::reentrant
                                     : Checkpointing::non_reentrant;
  }
  job.must_recompute = false;  // it costs memory, and changes no number

  const std::string attention = settings.peek("attn_implementation").value_or("");
  if (attention != "eager" && attention != "sdpa") return;
  settings.text("attn_implementation");
  job.attention = attention == "eager" ? Attention::eager : Attention::sdpa;
}

}  // namespace tunefork
