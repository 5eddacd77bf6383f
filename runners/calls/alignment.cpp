// The calls of TRL's trainers for preferences and rewards, and their data sets as people write them.
#include "reference/alignment.h"

#include <fmt/ranges.h>

#include "fixtures/config.h"
#include "fixtures/rows.h"
#include "runners/calls/parts.h"

namespace tunefork {
namespace {

std::string text_of(const Job& job, const Tokens& tokens) {
  std::vector<std::string> words;
  for (const std::int64_t token : tokens) words.push_back(word_for(job, token));
  return fmt::to_string(fmt::join(words, " "));
}

OrderedJson prompt_field(const Job& job, const Row& row) {
  if (has_chat_headers(job)) return OrderedJson::array({turns_of(job, row).at(0)});
  return text_of(job, prompt_of(row));
}

// The trainer ends a text with the end token, and a template ends a turn.
OrderedJson completion_field(const Job& job, const Row& row, Tokens completion) {
  if (has_chat_headers(job))
    return OrderedJson::array({turns_of(job, completed_prompt(prompt_of(row), completion)).at(1)});
  completion.pop_back();
  return " " + text_of(job, completion);
}

// Every release of RewardTrainer takes the prompt as part of each side, and only newer ones add an end token.
OrderedJson reward_example(const Job& job, const Row& row) {
  const auto side = [&](const Tokens& completion) {
    const Row whole = completed_prompt(prompt_of(row), completion);
    return has_chat_headers(job) ? turns_of(job, whole) : OrderedJson(text_of(job, whole.tokens));
  };
  OrderedJson example{{"chosen", side(completion_of(row))}, {"rejected", side(row.rejected)}};
  if (job.alignment.reward.margins) example["margin"] = row.target.front();
  return example;
}

OrderedJson alignment_example(const Job& job, const Row& row) {
  if (job.alignment.objective == Alignment::reward) return reward_example(job, row);
  OrderedJson example{{"prompt", prompt_field(job, row)}};
  if (has_pairs(job.alignment.objective)) {
    example["chosen"] = completion_field(job, row, completion_of(row));
    example["rejected"] = completion_field(job, row, row.rejected);
  } else if (job.alignment.objective == Alignment::kto) {
    example["completion"] = completion_field(job, row, completion_of(row));
    example["label"] = row.target.front() > 0;
  }
  return example;
}

void add_generation(const Job& job, Keywords& parts, Calls& calls) {
  const GrpoSettings& settings = job.alignment.grpo;
  parts.set("reward_funcs", call("reward_functions", {settings.two_rewards ? 2 : 1}));
  // As an attribute, since releases that lack it do without, and the others differ in its default.
  if (settings.kl > 0) calls.add(Stage::trainer, "arguments.use_bias_correction_kl", settings.kl_by_ratio);
  if (!settings.generates)
    calls.add(Stage::model, "model.generate", call("Script", {named("rows"), pad_id(job).value()}));
}

}  // namespace

OrderedJson alignment_examples(const Job& job) {
  OrderedJson examples;
  const std::vector<Row> rows = make_uncut_rows(job);
  for (std::size_t i = 0; i < rows.size(); i += is_grpo(job) ? group_size(job) : 1)
    examples.push_back(alignment_example(job, rows[i]));
  // RewardTrainer cuts no pair. It leaves out one with a side that is too long.
  if (job.alignment.objective == Alignment::reward && job.sft.max_length > 0) {
    Row too_long = rows.front();
    too_long.rejected.insert(too_long.rejected.begin(), job.sft.max_length, eos_id + 1);
    examples.insert(examples.begin(), reward_example(job, too_long));
  }
  return examples;
}

void add_alignment_trainer(const Job& job, Calls& calls) {
  const std::string& name = alignment_of(job.alignment.objective).name;
  for (const std::string& own : {name + "Trainer", name + "Config"})
    calls.add(Stage::setup, own, call("trl_class", {own}));
  Keywords parts = trl_parts(job, calls);
  Keywords arguments = trl_arguments(job, calls);
  arguments.update(alignment_arguments(job));
  calls.add(job.sharding.zero_init ? Stage::setup : Stage::trainer, "arguments",
            call(name + "Config", {}, arguments));
  if (is_grpo(job)) add_generation(job, parts, calls);
  if (job.alignment.reference.given) {
    calls.add(Stage::model, "reference_model",
              call("with_scaled_head", {loaded_model(job, "checkpoint"), given_head_factor}));
    parts.set("ref_model", named("reference_model"));
  }
  calls.add(Stage::trainer, "trainer", call(name + "Trainer", {}, parts));
  add_training(job, calls);
}

}  // namespace tunefork
