#include "audit/audit.h"

#include <re2/re2.h>

#include <malloc.h>
#include "audit/account.h"
#include "audit/checks/checks.h"
#include "audit/regrouping.h"
#include "audit/surroundings.h"
#include "audit/trained_tokens.h"
#include "base/errors.h"
#include "base/interruption.h"

namespace tunefork::audit {
namespace {

// A program that picks layers by their numbers crashes without them, or leaves none to train.
bool may_miss_layers(const Observation& seen) {
  if (seen.facts.has_all_layers) return false;
  if (seen.steps.empty()) return seen.end == End::raised;
  static const RE2 in_layer(R"(\.\d+\.)");
  return seen.facts.method == "full" &&
         std::ranges::none_of(seen.facts.trainable,
                              [](const std::string& name) { return RE2::PartialMatch(name, in_layer); });
}

// The first of each group of ranks that work on the same rows speaks for it.
std::vector<const Observation*> with_rows_of_their_own(std::vector<const Observation*> ranks) {
  std::erase_if(ranks, [](const Observation* own) { return own->facts.rank % own->facts.sharers != 0; });
  return ranks;
}

class Audit {
 public:
  explicit Audit(Request request)
      : request_(std::move(request)), folder_(jobs_folder()), pythons_(request_.progress) {}

  Audited run() {
    request_.progress("Running the program on a tiny model");
    watch_program("first");
    if (std::ranges::any_of(watched_.processes, may_miss_layers)) {
      request_.progress("Running it again, with as many layers as the real model has");
      request_.all_layers = true;
      watch_program("deep");
    }
    const std::vector<const Observation*> ranks = check_ending(watched_, request_, findings_);
    if (!ranks.empty()) {
      reading_ = lay_out(with_rows_of_their_own(ranks));
      request_.progress("Judging what it did");
      judge(ranks);
    }
    stop_if_interrupted();
    Audited audited = account_of(watched_, reading_, findings_, request_);
    if (watched_.python) add_surroundings(pythons_.stack_of(watched_.python->program), audited.stack);
    if (!ranks.empty()) audited.row = marked_row(reading_);
    return audited;
  }

 private:
  void watch_program(const char* folder) {
    watched_ = watch(request_, folder_.path() / folder, nullptr, pythons_, [&](const Python& python) {
      // It imports its libraries while the program trains.
      if (std::exchange(python_, python.program) != python.program)
        model_.emplace(python, folder_.path() / "reference", request_.unconfined);
    });
  }

  // Whatever keeps the check from its evidence leaves these requirements unjudged.
  void judging(std::initializer_list<Requirement> requirements, const std::function<void()>& check) {
    try {
      check();
    } catch (const CannotJudge& error) {
      for (const Requirement requirement : requirements) findings_.cannot_judge(requirement, error.what());
    }
  }

  void judge(const std::vector<const Observation*>& all_ranks) {
    using enum Requirement;
    const Facts& facts = reading_.facts();
    check_strategy(facts, findings_);
    if (!check_copies(facts, findings_)) return;
    check_ranks_agree(facts.sharers > 1 ? lay_out(all_ranks) : reading_, findings_);
    if (facts.sharers > 1) check_sharers(all_ranks, findings_);
    const StepReading* earlier = nullptr;
    for (StepReading& step : reading_.steps) {
      judging({forward, targets, gradients}, [&] {
        judge_step(step, earlier != nullptr && earlier->number + 1 == step.number ? earlier : nullptr);
      });
      judging({clipping}, [&] { check_clipping(step, facts, findings_); });
      earlier = &step;
      if (have_drifted()) break;
    }
    if (have_drifted()) reading_.steps.resize(1);
    judging({labels}, [&] { check_labels(reading_, findings_); });
    judging({updates}, [&] { check_updates(reading_, findings_); });
    check_what_trains(reading_, findings_);
    check_schedule(reading_, findings_);
    check_rows(reading_, findings_);
    if (!request_.steps) judging({saved}, [&] { check_saved(reading_, *model_, findings_); });
    judging({objective}, [&] { check_examples(reading_, findings_); });
    bool weights_are_judged = true;
    judging({objective, loss_weights},
            [&] { weights_are_judged = check_objective(reading_, *model_, findings_); });
    model_.reset();
    judging({loss_weights}, [&] {
      if (!weights_are_judged && !check_loss_weights(reading_, findings_)) judge_own_loss();
    });
  }

  // The first rank's weights then say nothing about the others' later passes.
  bool have_drifted() const { return findings_.has_failed(Requirement::ranks_agree); }

  void judge_step(StepReading& step, const StepReading* earlier) {
    const Facts& facts = reading_.facts();
    model_->become(facts, step.ranks.front()->updates.front().before);
    run_documents(step, facts, *model_);
    if (&step == &reading_.steps.front()) check_activation(step, facts, *model_, findings_);
    if (facts.head == HeadKind::causal) read_loss(step, facts, *model_);
    if (facts.head == HeadKind::classifier) read_classifiers_loss(step);
    judging({Requirement::forward}, [&] { check_forward(step, facts, *model_, findings_); });
    check_targets(step, facts, findings_);
    judging({Requirement::gradients}, [&] { check_gradients(step, earlier, facts, *model_, findings_); });
  }

  void judge_own_loss() {
    if (reading_.steps.front().passes.front().distances.empty())
      throw CannotJudge("the reference did not run");
    for (StepReading& step : reading_.steps) step.loss_name.clear();
    const std::string loss =
        "The loss is not a plain mean of cross-entropies. That is no defect: its formula was not judged, and "
        "it was held to the relations that any loss must keep";
    if (!splits_rows(reading_))
      return findings_.remark(loss +
                              ". A step has one batch on one GPU, so there is no split for it to depend on.");
    // Whatever depends on the padding would differ again.
    if (findings_.has_failed(Requirement::forward))
      throw CannotJudge("the rows cannot be grouped otherwise until the forward pass is right");
    if (reading_.facts().sharers > 1)
      throw CannotJudge("the rows cannot be grouped otherwise where several GPUs work on each");
    const nlohmann::json regrouping = regrouping_for(reading_);
    request_.progress("Running it again, with the same rows in other groups");
    Request again = request_;
    again.steps = 1;
    const Watched second =
        watch(again, folder_.path() / "second", regrouping, pythons_, [](const Python&) {});
    Findings of_second;
    const std::vector<const Observation*> ranks = check_ending(second, again, of_second);
    if (ranks.empty())
      throw CannotJudge(
          "the loss is the program's own, and a second run with the rows in other groups took no step\n" +
          of_second.judged[Requirement::finishes].traceback);
    check_regrouped(reading_, lay_out(ranks), findings_);
    findings_.remark(loss + ", with a second run that grouped the same rows otherwise.");
  }

  void add_surroundings(const Stack& stack, StackResult& result) const {
    result.packages = stack.packages;
    result.sources = stack.sources;
    for (const Gpu& gpu : real_gpus_for(request_)) {
      result.machine.gpus.push_back(gpu.name);
      result.machine.driver = gpu.driver;
      result.machine.cuda = result.machine.nccl = "of the program's torch";
    }
    if (!pythons_.without_virtual_gpus.empty()) {
      result.notes.push_back("There are no virtual GPUs, since " +
                             last_lines(pythons_.without_virtual_gpus.substr(0, 200), 1) +
                             ". The program ran on the CPU, which leaves out the placement of its tensors, "
                             "device maps, and sharding that needs a GPU.");
    }
  }

  Request request_;
  ScratchFolder folder_;
  Pythons pythons_;
  fs::path python_;  // of the reference
  std::optional<OwnModel> model_;
  Watched watched_;
  Reading reading_;
  Findings findings_;
};

}  // namespace

Audited audit_program(const Request& request) try {
  // The checks copy tables of tens of megabytes, which would each be mapped and paged in anew.
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, 1 << 30);
  return Audit(request).run();
} catch (const CannotJudge& error) {
  return {{.name = name_of(request), .problem = error.what()}};
}

}  // namespace tunefork::audit
