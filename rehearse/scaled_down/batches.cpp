// The job's rows, batches and length, and what it does between steps.
#include <fmt/format.h>
#include <re2/re2.h>

#include <cmath>

#include "base/errors.h"
#include "rehearse/scaled_down/plan.h"

namespace tunefork {
namespace {

constexpr int longest_tiny_row = 16;

int size_of(Settings& settings, const std::string& name) {
  constexpr std::int64_t most = 1'000'000;
  const std::int64_t value = *settings.integer(name, 1);
  if (value > most) throw BadInput(fmt::format("{} is {}, and tunefork reads at most {}", name, value, most));
  return static_cast<int>(value);
}

void plan_rows(Settings& settings, const DataFacts& data, ScaledDownJob& plan) {
  plan.rows = data.rows;
  if (!plan.rows) return;
  if (const auto most = settings.integer("max_train_samples", 1)) plan.rows = std::min(*plan.rows, *most);
  const double share = settings.number("validation_share")
                           .value_or(settings.number("validation_split_percentage").value_or(0) / 100);
  *plan.rows -=
      static_cast<std::int64_t>(share < 1 ? std::ceil(share * static_cast<double>(*plan.rows)) : share);
  if (plan.rows < 1)
    throw BadInput(fmt::format("a validation set of {} leaves no row to train on; make it smaller", share));
}

void plan_checkpoints(Settings& settings, ScaledDownJob& plan) {
  const std::string saving = settings.is_on("saves_per_epoch") && !settings.says("save_strategy")
                                 ? "epoch"
                                 : *settings.word("save_strategy");
  plan.saves_each_epoch = saving == "epoch";
  if (RE2::FullMatch(saving, "steps|best")) plan.save_steps = *settings.number("save_steps");
  plan.resumes = settings.is_on("resume_from_checkpoint");
  if (!plan.resumes) return;
  settings.count_as_read("resume_from_checkpoint");  // its folder may be known only when the job runs
  RE2::PartialMatch(settings.peek("resume_from_checkpoint").value_or(""), R"(checkpoint-(\d{1,12})/?$)",
                    &plan.resume_step);
}

}  // namespace

void plan_batches(Settings& settings, const DataFacts& data, ScaledDownJob& plan) {
  Job& job = plan.job;
  job.batch = size_of(settings, "per_device_train_batch_size");
  const char* const launchers = "launcher.gradient_accumulation_steps";
  const bool by_launcher = settings.says(launchers) && !settings.says("gradient_accumulation_steps");
  job.accumulation = size_of(settings, by_launcher ? launchers : "gradient_accumulation_steps");
  job.loader = {
      .drop_last = *settings.flag("dataloader_drop_last"),
      .split_batches = settings.flag("split_batches").value_or(false),
      .even_batches = settings.flag("even_batches").value_or(true),
      .dispatch = settings.flag("dispatch_batches"),
      .pad_to = settings.flag("pad_to_max_length").value_or(false) || settings.word("padding") == "max_length"
                    ? longest_tiny_row
                    : 0};
  if (job.loader.split_batches && job.batch % ranks(job.layout) != 0)
    throw BadInput(fmt::format(
        "with split_batches, a batch of {} does not divide among {} ranks, which accelerate refuses",
        job.batch, ranks(job.layout)));

  plan.max_steps = std::max<std::int64_t>(0, settings.integer("max_steps", -1).value_or(0));
  if (plan.max_steps == 0 || settings.says("num_train_epochs"))
    plan.epochs = *settings.number("num_train_epochs");
  if (plan.epochs == 0 && plan.max_steps == 0) throw BadInput("the job has no epochs and no max_steps");
  // Trainer takes a data set of unknown length only with max_steps.
  plan.iterable = settings.flag("streaming");
  if (!plan.iterable && plan.max_steps == 0) plan.iterable = false;
  plan_rows(settings, data, plan);

  const bool by_strategy = !RE2::FullMatch(settings.word("eval_strategy").value_or("no"), "no|false");
  plan.evaluates =
      settings.flag("do_eval").value_or(false) || by_strategy || settings.is_on("evals_per_epoch");
  if (plan.evaluates)
    settings.remark(
        "the evaluation set", Standing::not_tested,
        "the scaled-down job evaluates whole batches of equal rows; the evaluation suite has the rest");
  plan_checkpoints(settings, plan);
}

}  // namespace tunefork
