// The job's rows, batches and length, and what it does between steps.
#include <fmt/format.h>
#include <re2/re2.h>

#include <cmath>

#include "records/errors.h"
#include "rehearse/twin/plan.h"

namespace tunefork {
namespace {

constexpr int longest_twin_row = 16;

// Trainer refuses a DeepSpeed config that contradicts it.
int agreed(Settings& settings, const std::string& name, const std::vector<std::string>& others,
           int fallback) {
  std::optional<std::int64_t> value = settings.integer(name, 1);
  for (const std::string& other : others) {
    const std::optional<std::int64_t> second = settings.integer(other, 1);
    if (value && second && value != second && other.starts_with("deepspeed."))
      throw BadInput(
          fmt::format("{} is {} and {} is {}, which Trainer refuses", name, *value, other, *second));
    if (!value) value = second;
  }
  constexpr std::int64_t most = 1'000'000;
  if (value > most)
    throw BadInput(fmt::format("{} is {}, and tunefork reads at most {}", name, *value, most));
  return static_cast<int>(value.value_or(fallback));
}

void plan_rows(Settings& settings, const DataFacts& data, JobPlan& plan) {
  plan.rows = data.rows;
  if (!plan.rows) return;
  if (const auto most = settings.integer("max_train_samples", 1)) plan.rows = std::min(*plan.rows, *most);
  const double share = settings.number("validation_share")
                           .value_or(settings.number("validation_split_percentage").value_or(0) / 100);
  *plan.rows -=
      static_cast<std::int64_t>(share < 1 ? std::ceil(share * static_cast<double>(*plan.rows)) : share);
  if (plan.rows < 1) throw BadInput("the validation share leaves no row to train on");
}

void plan_checkpoints(Settings& settings, JobPlan& plan) {
  const std::string saving =
      settings.word("save_strategy").value_or(settings.is_on("saves_per_epoch") ? "epoch" : "steps");
  plan.saves_each_epoch = saving == "epoch";
  if (RE2::FullMatch(saving, "steps|best")) plan.save_steps = settings.number("save_steps").value_or(500);
  plan.resumes = settings.is_on("resume_from_checkpoint");
  if (!plan.resumes) return;
  settings.mark("resume_from_checkpoint", Standing::tested, "");
  RE2::PartialMatch(settings.peek("resume_from_checkpoint").value_or(""), R"(checkpoint-(\d{1,12})/?$)",
                    &plan.resume_step);
}

}  // namespace

void plan_batches(Settings& settings, const DataFacts& data, JobPlan& plan) {
  Job& job = plan.job;
  job.batch =
      agreed(settings, "per_device_train_batch_size", {"deepspeed.train_micro_batch_size_per_gpu"}, 8);
  job.accumulation =
      agreed(settings, "gradient_accumulation_steps",
             {"deepspeed.gradient_accumulation_steps", "launcher.gradient_accumulation_steps"}, 1);
  settings.integer("deepspeed.train_batch_size", 1);
  job.loader = {
      .drop_last = settings.flag("dataloader_drop_last").value_or(false),
      .split_batches = settings.flag("split_batches").value_or(false),
      .even_batches = settings.flag("even_batches").value_or(true),
      .dispatch = settings.flag("dispatch_batches"),
      .pad_to = settings.flag("pad_to_max_length").value_or(false) || settings.word("padding") == "max_length"
                    ? longest_twin_row
                    : 0};
  if (job.loader.split_batches && job.batch % ranks(job.layout) != 0)
    throw BadInput(fmt::format(
        "with split_batches, a batch of {} does not divide among {} ranks, which accelerate refuses",
        job.batch, ranks(job.layout)));

  plan.epochs = settings.number("num_train_epochs").value_or(3);
  plan.max_steps = std::max<std::int64_t>(0, settings.integer("max_steps", -1).value_or(0));
  if (plan.epochs == 0 && plan.max_steps == 0) throw BadInput("the job has no epochs and no max_steps");
  // Trainer takes a data set of unknown length only with max_steps.
  plan.iterable = settings.flag("streaming");
  if (!plan.iterable && plan.max_steps == 0) plan.iterable = false;
  plan_rows(settings, data, plan);

  const bool by_strategy = !RE2::FullMatch(settings.word("eval_strategy").value_or("no"), "no|false");
  plan.evaluates =
      settings.flag("do_eval").value_or(false) || by_strategy || settings.is_on("evals_per_epoch");
  if (plan.evaluates)
    settings.remark("the evaluation set", Standing::not_tested,
                    "the twin evaluates whole batches of equal rows; the evaluation suite has the rest");
  plan_checkpoints(settings, plan);
}

}  // namespace tunefork
