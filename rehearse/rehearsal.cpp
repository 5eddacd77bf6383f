#include "rehearse/rehearsal.h"

#include <fmt/ranges.h>
#include <re2/re2.h>

#include <algorithm>

#include "base/interruption.h"
#include "judge/claims.h"
#include "records/refusal.h"
#include "rehearse/data/helper.h"
#include "rehearse/data/job_data.h"
#include "rehearse/input/scope.h"
#include "rehearse/scaled_down/cases.h"
#include "rehearse/scaled_down/defaults.h"
#include "rehearse/scaled_down/effects.h"
#include "rehearse/scaled_down/remedies.h"

namespace tunefork {
namespace {

constexpr int most_remedies = 4;  // in all, since each is another job

bool has_job(const RehearsalInput& input) { return !input.config.empty() || !input.command.empty(); }

std::string model_name(const RehearsalInput& input, Settings& settings) {
  if (!input.model.empty()) {
    settings.mark("model", Standing::irrelevant, "--model replaces it");
    return input.model;
  }
  const std::optional<std::string> named = settings.text("model");
  if (!named) throw BadInput("the job does not name its model; give its folder or id with --model");
  return *named;
}

const JudgedClaim* claim_in(const Verdict& verdict, Claim claim) {
  const auto found = std::ranges::find(verdict.claims, name(claim), &JudgedClaim::id);
  return found != verdict.claims.end() ? &*found : nullptr;
}

// A suite's case passes if the stack refuses it clearly, but a user's job that is refused does not train.
bool was_refused(const Verdict& verdict) {
  return verdict.outcome == Outcome::pass && claim_in(verdict, Claim::refusal) != nullptr;
}

class Rehearser {
 public:
  Rehearser(const RehearsalInput& input, Launch launch, Engine& engine, const RunPlan& run_plan,
            StackResult& result)
      : input_(input),
        launch_(std::move(launch)),
        engine_(engine),
        run_plan_(run_plan),
        result_(result),
        has_data_(has_data(input, launch_.settings)),
        gpus_(engine.runner().stack().cuda_build ? static_cast<int>(engine.runner().settings().gpus.size())
                                                 : 0) {}

  void run() {
    std::string obstacle = has_job(input_) ? out_of_scope(launch_, input_.ignored).value_or("") : "";
    const bool trains = has_job(input_) && obstacle.empty();
    understood_ = launch_.notes;
    if (trains) {
      tell("Asking the stack for its defaults");
      take_stack_defaults(engine_.runner().stack(), launch_);
    }
    const UserModel model = trains || has_data_ ? find_model() : UserModel{};
    const DataFacts facts = has_data_ ? look_at_data(model) : DataFacts{};
    helper_.reset();
    if (trains) obstacle = rehearse_training(model, facts);
    conclude(obstacle);
  }

 private:
  Settings& settings() { return launch_.settings; }
  void tell(const std::string& activity) const { engine_.runner().settings().progress(activity); }

  Helper& helper() {
    if (!helper_) helper_.emplace(engine_.runner().stack(), engine_.runner().settings().progress);
    return *helper_;
  }

  // A folder here, or one that is fetched without its weights. Empty if there is neither; then `why` says so.
  fs::path folder_of(const std::string& name, std::string& why) {
    if (const auto found = settings().find(name))
      return fs::is_directory(*found) ? *found : fs::absolute(*found).parent_path();
    why = "there is no such folder";
    if (!RE2::FullMatch(name, R"((\w[\w.-]*/)?\w[\w.-]*)") ||
        RE2::PartialMatch(name, "^(models?|checkpoints?|outputs?)/"))
      return {};
    tell(fmt::format("Fetching the config and the tokenizer of {}", name));
    try {
      return helper().call(nlohmann::json::array({"download", name})).get<std::string>();
    } catch (const CannotJudge& error) {
      why += fmt::format(", and the hub does not give it ({})",
                         std::string(error.what()).substr(0, std::string_view(error.what()).find('\n')));
      return {};
    }
  }

  UserModel find_model() {
    const std::string name = model_name(input_, settings());
    const std::optional<UserModel> catalogued = settings().find(name) ? std::nullopt : catalogued_model(name);
    std::string why;
    if (!catalogued || has_data_) model_folder_ = folder_of(name, why);
    if (!model_folder_.empty()) return read_model(model_folder_ / "config.json", settings());
    if (!catalogued)
      throw BadInput(fmt::format(
          "the model {} cannot be found: {}. Give a folder with its config.json as --model", name, why));
    understood_.push_back(
        fmt::format("{} is not here, so it is read as tunefork's own shape of that name.", name));
    return *catalogued;
  }

  DataFacts look_at_data(const UserModel& model) {
    std::string why;
    const std::optional<std::string> tokenizer =
        input_.model.empty() ? settings().peek("tokenizer") : std::nullopt;
    const fs::path folder = tokenizer ? folder_of(*tokenizer, why) : model_folder_;
    const DataReport report = check_job_data(input_, settings(), model, folder, engine_.runner().stack(),
                                             [&](const std::string& activity) {
                                               if (interrupted()) throw CannotJudge("interrupted");
                                               tell(activity);
                                             });
    for (const CaseResult& result : report.cases) add({result});
    understood_.insert(understood_.end(), report.remarks.begin(), report.remarks.end());
    return report.facts;
  }

  void add(RanCase ran) {
    if (interrupted()) return;
    run_plan_.on_case(ran);
    result_.cases.push_back(std::move(ran.result));
  }

  // Returns why no scaled-down job trained, if none did.
  std::string rehearse_training(const UserModel& model, const DataFacts& facts) {
    if (!model.tiny_shape) {
      settings().remark("the architecture " + model.type, Standing::blocking, "the reference lacks it");
      return fmt::format(
          "the reference lacks the architecture {}, so the job's training was not rehearsed; "
          "`tunefork model` checks the architecture itself",
          model.type);
    }
    Launch planned = launch_;
    ScaledDownJob plan = plan_of(planned, model, facts, input_);
    if (!plan.obstacle.empty()) {
      settings().remark("the job's task", Standing::blocking,
                        "only language models and sequence classifiers are rehearsed");
      return plan.obstacle;
    }
    launch_ = std::move(planned);
    settle(plan);
    const std::vector<RehearsedCase> cases = run_cases(plan);
    if (plan.obstacle.empty()) mark_effects(plan, cases, settings());
    return plan.obstacle;
  }

  std::vector<Case> cases_of(const ScaledDownJob& plan) const {
    std::vector<Case> cases;
    for (const Take& take : takes_of(plan, gpus_)) cases.push_back(scaled_down_case(plan, take, gpus_));
    return cases;
  }

  // Plans the ranks, asks them what the job leaves to the stack, and says what will run.
  void settle(ScaledDownJob& plan) {
    std::vector<Case> small_cases = cases_of(plan);
    engine_.plan_for(small_cases);
    if (plan.stack_picks_fsdp) {
      const bool second = engine_.has(Api::fsdp2_by_default, small_cases.front().job);
      settings().assume("fsdp_version", second ? "2" : "1", "Trainer's default");
      if (second) {
        plan.job.layout.strategy = Strategy::fsdp2;
        plan.job.sharding.original_parameters = true;
        small_cases = cases_of(plan);
        engine_.plan_also(small_cases);
      }
    }
    std::ranges::copy(description_of(plan, gpus_), std::back_inserter(understood_));
    if (launch_.launcher != Launcher::none && front_end_of(launch_) == FrontEnd::none)
      understood_.push_back(
          fmt::format("What {} sets in its own code is not seen. If it sets any of the assumed settings, add "
                      "them to the command.",
                      launch_.program));
    if (const int fewer = small_cases.front().job.layout.devices; fewer < plan.job.layout.devices)
      settings().remark(fmt::format("{} ranks", plan.job.layout.devices), Standing::not_tested,
                        fmt::format("the scaled-down job has {}, and its epoch ends like yours", fewer));
  }

  // Ends early, with an obstacle in the plan, if the stack refuses the job.
  std::vector<RehearsedCase> run_cases(ScaledDownJob& plan) {
    std::vector<RehearsedCase> cases;
    std::map<bool, Standing> crashed;  // by kind of data set: what that makes of the later cases
    for (const Take& take : takes_of(plan, gpus_)) {
      const Case entry = scaled_down_case(plan, take, gpus_);
      RehearsedCase& rehearsed = cases.emplace_back(take.aspect, entry.job);
      if (crashed.contains(take.iterable))
        settings().remark(entry.id, crashed[take.iterable], "not run, since an earlier case crashed or hung");
      if (interrupted() || crashed.contains(take.iterable) || !plan.obstacle.empty()) continue;
      RanCase ran = run_case(plan, take);
      rehearsed.result = ran.result;
      if (ran.result.verdict.outcome == Outcome::crash || ran.result.verdict.outcome == Outcome::hang)
        crashed[take.iterable] = ran.result.waived ? Standing::blocking : Standing::not_tested;
      add(std::move(ran));
    }
    return cases;
  }

  // Checkpointing that the stack ignores costs memory and changes no number, so it is no failure here.
  bool ignores_checkpointing(const Verdict& verdict) {
    const JudgedClaim* claim = claim_in(verdict, Claim::checkpointing);
    if (claim == nullptr || claim->outcome != Outcome::fail) return false;
    const std::string reason = "the stack ignores it, which costs memory and changes no number";
    understood_.push_back(claim->summary + " Expect the job to need more memory.");
    for (const char* name : {"gradient_checkpointing", "disable_gradient_checkpointing", "use_reentrant"})
      settings().mark(name, Standing::not_tested, reason);
    return true;
  }

  RanCase run_case(ScaledDownJob& plan, const Take& take) {
    RanCase ran = engine_.run_case(scaled_down_case(plan, take, gpus_), run_plan_.plugin);
    if (ignores_checkpointing(ran.result.verdict)) {
      plan.job.model.must_recompute = false;
      ran = engine_.run_case(scaled_down_case(plan, take, gpus_), run_plan_.plugin);
    }
    Verdict& verdict = ran.result.verdict;
    if (was_refused(verdict)) {
      plan.obstacle = fmt::format("the stack refuses {}, so this job will not train; without that it does",
                                  refusal_of(plan.job)->what);
      verdict = {Outcome::error, verdict.summary};
    }
    if (plan.asks_for_flash && std::ranges::count(verdict.causes, name(Cause::packed_rows_leak)) > 0)
      verdict = {
          Outcome::unsupported,
          "Not judged: on this stack only FlashAttention keeps packed documents apart, and it did not run."};
    if (verdict.outcome == Outcome::unsupported)
      settings().remark(ran.result.id, Standing::blocking, verdict.summary);
    if (!is_failure(verdict.outcome)) return ran;
    if (take.iterable && !plan.iterable)
      verdict.notes.emplace_back("This concerns the job only if its data set is iterable.");
    if (take.aspect != Aspect::clipping && take.aspect != Aspect::schedule &&
        take.aspect != Aspect::packing && treated_.insert(verdict.causes).second)
      try_remedies(plan, take, verdict);
    return ran;
  }

  void try_remedies(const ScaledDownJob& plan, const Take& take, Verdict& verdict) {
    for (const Remedy& remedy : remedies_for(plan, verdict.causes)) {
      if (interrupted() || remedies_tried_++ >= most_remedies) return;
      tell("Trying it with " + remedy.words);
      const auto verdict_on = [&](Aspect aspect) {
        return engine_.try_job(scaled_down_case(remedy.plan, {aspect, take.iterable}, gpus_).job,
                               run_plan_.plugin);
      };
      Verdict changed = verdict_on(take.aspect);
      if (was_refused(changed)) continue;
      // A change that only lets a wrong job run to its end is no cure.
      if (changed.outcome == Outcome::pass && take.aspect == Aspect::as_launched)
        changed = verdict_on(Aspect::gradients);
      const bool cured = std::ranges::find_first_of(changed.causes, verdict.causes) == changed.causes.end();
      if (changed.outcome == Outcome::pass) {
        verdict.passes_with += (verdict.passes_with.empty() ? "" : "; or with ") + remedy.words;
      } else if (changed.outcome == Outcome::fail && cured) {
        verdict.notes.push_back(fmt::format("With {}, that is gone, and it fails for another cause: {}.",
                                            remedy.words, fmt::join(changed.causes, ", ")));
      }
    }
  }

  void conclude(const std::string& obstacle) {
    if (!obstacle.empty()) mark_untrained(settings());
    Rehearsal& rehearsal = result_.rehearsal.emplace(understood_, settings().standings());
    std::vector<std::string> blocking;
    for (SettingResult& setting : rehearsal.settings) {
      if (setting.standing != Standing::blocking) continue;
      if (obstacle.empty() && is_ignored(setting.name, input_.ignored)) {
        setting = {setting.name, setting.value, Standing::not_tested, "--ignore names it"};
      } else {
        blocking.push_back(setting.name);
      }
    }
    if (!obstacle.empty()) {
      result_.problem = obstacle;
    } else if (!blocking.empty()) {
      result_.problem = fmt::format("the rehearsal has not tested {}", fmt::join(blocking, ", "));
    }
    if (!result_.problem.empty()) result_.problem += fmt::format(". {}", pointer_to_audit);
  }

  const RehearsalInput& input_;
  Launch launch_;
  Engine& engine_;
  const RunPlan& run_plan_;
  StackResult& result_;
  bool has_data_;
  int gpus_;
  fs::path model_folder_;
  std::optional<Helper> helper_;
  std::vector<std::string> understood_;
  std::set<std::vector<std::string>> treated_;
  int remedies_tried_ = 0;
};

}  // namespace

Launch read_job(const RehearsalInput& input) {
  if (!has_job(input) && input.data.empty())
    throw BadInput("there is nothing to rehearse; give --config, a launch command after --, or --data");
  Launch launch = read_launch(input.config, input.command);
  Launch trial = launch;
  const bool trains = has_job(input) && !out_of_scope(trial, input.ignored);
  if (trains) plan_of(trial, {}, {}, input);
  if (trains || has_data(input, trial.settings)) model_name(input, trial.settings);
  return launch;
}

StackResult rehearse(const RehearsalInput& input, const Launch& launch, const StackRequest& request,
                     const EngineSettings& settings, const RunPlan& run_plan) {
  return with_engine(request, settings, [&](Engine& engine, StackResult& result) {
    if (run_plan.on_start) run_plan.on_start(result);
    Rehearser(input, launch, engine, run_plan, result).run();
  });
}

}  // namespace tunefork
