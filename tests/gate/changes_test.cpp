// What a gate makes of two failures of one case, and of a baseline whose results name no claims.
#include "records/changes.h"

#include <gmock/gmock.h>

#include "base/process.h"
#include "gate/gate.h"
#include "records/obstacles.h"
#include "reports/reports.h"

namespace tunefork {
namespace {

using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

// Every claim of a training case, of which those that are not given hold.
Verdict claiming(const std::vector<JudgedClaim>& given) {
  Verdict verdict{.outcome = Outcome::pass, .claims = given};
  for (const JudgedClaim& claim : given) {
    if (!is_failure(claim.outcome)) continue;
    if (verdict.causes.empty()) verdict.outcome = claim.outcome;
    if (verdict.causes.empty()) verdict.summary = claim.summary;
    verdict.causes.insert(verdict.causes.end(), claim.causes.begin(), claim.causes.end());
  }
  for (const char* id : {"finishes", "strategy", "precision", "rows", "gradients", "updates"}) {
    if (std::ranges::count(given, id, &JudgedClaim::id) == 0) verdict.claims.push_back({id, Outcome::pass});
  }
  return verdict;
}

JudgedClaim wrong(const std::string& id, const std::string& cause, double size = 0,
                  const std::string& words = "") {
  return {id, Outcome::fail, words, {cause}, size};
}

Verdict unclaimed(const std::string& words, const std::string& cause, const std::string& quantity = "",
                  double size = 0) {
  return {.outcome = Outcome::fail,
          .summary = words,
          .causes = {cause},
          .evidence = {.comparisons = 1, .quantity = quantity, .error = size, .tolerance = 1e-4}};
}

Verdict raised(const std::string& words, const std::string& frame) {
  return {.outcome = Outcome::crash,
          .summary = words,
          .causes = {unexplained},
          .traceback =
              "Traceback (most recent call last):\n  File \"a.py\", line 1, in a\n  File " + frame + "\n"};
}

// Beside a case that passes, and under a waiver of the causes "a" and "b".
Results gate_between(const Verdict& before, const Verdict& after) {
  Results results{.gate = true};
  for (const Verdict& verdict : {before, after}) {
    const Verdict control = verdict.claims.empty() ? Verdict{Outcome::pass} : claiming({});
    results.stacks.push_back({.waivers = {{{"**"}, {"a", "b"}, "Known."}},
                              .cases = {{.id = "s/case", .verdict = verdict, .devices = "cpu"},
                                        {.id = "s/control", .verdict = control, .devices = "cpu"}}});
  }
  return results;
}

Change change_between(const Verdict& before, const Verdict& after) {
  return changes_of(parse_results(to_json_text(gate_between(before, after)))).cases.at(0).change;
}

TEST(Gate, SeesAnErrorDoubleWhateverIsWaived) {
  for (const std::string cause : {"a", unexplained}) {
    const auto claimed = [&](double size) { return claiming({wrong("gradients", cause, size)}); };
    const auto old = [&](double size) { return unclaimed("Gradients differ.", cause, "gradient", size); };
    for (const auto& [size, change] : {std::pair{51.0, Change::regression},
                                       {0.0039999, Change::regression},
                                       {0.0035, Change::unchanged_failure},
                                       {0.0005, Change::unchanged_failure}}) {
      EXPECT_EQ(change_between(claimed(0.002), claimed(size)), change) << cause << size;
      EXPECT_EQ(change_between(old(0.002), claimed(size)), change) << cause << size;
      EXPECT_EQ(change_between(old(0.002), old(size)), change) << cause << size;
    }
  }
  EXPECT_THAT(to_terminal(gate_between(claiming({wrong("gradients", "a", 0.002)}),
                                       claiming({wrong("gradients", "a", 51)}))),
              HasSubstr("fail (a) on both; the error of the check 'gradients' grew from 0.002 to 51"));
}

TEST(Gate, DoesNotTakeRoundingNoiseForAnError) {
  EXPECT_EQ(change_between(unclaimed("", "a", "logits", 2e-7), unclaimed("", "a", "logits", 9e-7)),
            Change::unchanged_failure);
}

TEST(Gate, ComparesFailuresClaimByClaim) {
  const JudgedClaim known = wrong("gradients", "a", 1);
  const auto to = [&](const std::vector<JudgedClaim>& claims) {
    return change_between(claiming({known}), claiming(claims));
  };
  EXPECT_EQ(to({known, wrong("updates", "a")}), Change::regression);
  EXPECT_EQ(to({wrong("updates", "a")}), Change::regression);
  EXPECT_EQ(to({known, wrong("updates", unexplained)}), Change::regression);
  EXPECT_EQ(to({known, wrong("updates", "b")}), Change::waived_regression);
  EXPECT_EQ(to({wrong("gradients", "a", 3), wrong("updates", "b")}), Change::regression);
  EXPECT_EQ(to({known, {"updates", Outcome::error}}), Change::unjudged);
  EXPECT_EQ(to({known, wrong("rows", "b"), {"updates", Outcome::error}}), Change::regression);
  EXPECT_EQ(change_between(claiming({known, wrong("updates", "a")}), claiming({known})), Change::fix);
  // The smaller of two errors has grown.
  EXPECT_EQ(change_between(claiming({known, wrong("updates", "b", 0.01)}),
                           claiming({known, wrong("updates", "b", 0.1)})),
            Change::regression);
}

TEST(Gate, TellsUnexplainedNumbersApartByWhatIsWrong) {
  const auto saying = [](const std::string& words) {
    return claiming({wrong("gradients", unexplained, 2, words)});
  };
  const Verdict before = saying("Gradients differ from step 1, most in lm_head.weight on rank 0 (error 2).");
  EXPECT_EQ(change_between(
                before, saying("Gradients differ from step 2, most in all tensors on rank 1 (error 2.1).")),
            Change::unchanged_failure);
  EXPECT_EQ(change_between(before, saying("Gradients are 3.000 times too large from step 1 (error 2).")),
            Change::regression);
  EXPECT_EQ(
      change_between(unclaimed("", unexplained, "gradient", 1), unclaimed("", unexplained, "update", 1)),
      Change::regression);
}

TEST(Gate, TellsUnexplainedCrashesApartByExceptionAndPlace) {
  const std::string words =
      "Rank 0 raised in step 1: KeyError: no {'p', 'q'} in /tmp/ab/c of <Model at 0x7f01>";
  const std::string frame = R"(".../site-packages/peft/model.py", line 10, in forward)";
  const auto to = [&](const std::string& other_words, const std::string& other_frame) {
    return change_between(raised(words, frame), raised(other_words, other_frame));
  };
  EXPECT_EQ(to("Rank 1 raised in step 2: KeyError: no {'q', 'p'} in ~/tmpxy of <Model at 0x55aa>",
               R"("/env/peft/model.py", line 99, in forward)"),
            Change::unchanged_failure);
  EXPECT_EQ(to("Rank 0 raised in step 1: IndexError: no {'p', 'q'} in /tmp/ab/c of <Model at 0x7f01>", frame),
            Change::regression);
  EXPECT_EQ(to("Rank 0 raised in step 1: KeyError: 'labels'", frame), Change::regression);
  EXPECT_EQ(to(words, R"(".../site-packages/peft/model.py", line 10, in save)"), Change::regression);
  EXPECT_EQ(to(words, R"(".../site-packages/peft/layer.py", line 10, in forward)"), Change::regression);
}

TEST(Gate, TakesALongMessageAsTheSameWhereverItIsCut) {
  const auto to = [](const std::string& words) {
    return change_between(raised("OSError: /a/long/path is not a folder of weights, nor a mo...", ""),
                          raised(words, ""));
  };
  EXPECT_EQ(to("OSError: /a is not a folder of weights, nor a model on the h..."), Change::unchanged_failure);
  EXPECT_EQ(to("OSError: /a is not writable, and so no checkpoint can be sav..."), Change::regression);
}

TEST(Gate, SeesAKnownCrashMoveToAnotherPartOfTheJob) {
  const auto crashing = [](const std::string& when, Outcome gradients) {
    return claiming({{"finishes", Outcome::crash, "Rank 0 raised " + when + ": RuntimeError", {"a"}},
                     {"gradients", gradients}});
  };
  const Verdict before = crashing("in step 3", Outcome::pass);
  EXPECT_EQ(change_between(before, crashing("in step 1", Outcome::error)), Change::unchanged_failure);
  EXPECT_EQ(change_between(before, crashing("while preparing", Outcome::error)), Change::regression);
  EXPECT_THAT(to_terminal(gate_between(before, crashing("in step 1", Outcome::error))),
              HasSubstr("gradients, in 1 case."));
}

TEST(Gate, HasEveryReportWhenASideIsMissing) {
  for (const Results& results :
       {Results{.complete = false, .gate = true}, Results{.complete = false, .gate = true, .stacks = {{}}}}) {
    for (const std::string& report :
         {to_terminal(results), to_markdown(results), to_html(results), to_junit(results)})
      EXPECT_THAT(report, HasSubstr("the results are incomplete"));
  }
}

TEST(Gate, SaysFirstThatBothSidesAreTheSameEnvironment) {
  Results results = gate_between(claiming({}), claiming({}));
  for (StackResult& stack : results.stacks) {
    stack.packages = {{"torch", "2.5.1"}};
    stack.setup = "1234";
  }
  EXPECT_THAT(to_terminal(results), StartsWith("Both sides are the same environment"));
  EXPECT_THAT(to_markdown(results), StartsWith("# tunefork: Both sides are the same environment"));
  EXPECT_THAT(to_html(results), HasSubstr("<h1 id=\"conclusion\">Both sides are the same environment"));
  EXPECT_THAT(to_badge(results), HasSubstr("yellow"));
  results.stacks[1].setup = "patched";
  EXPECT_THAT(to_terminal(results), StartsWith("Both sides have the same version of every package"));
  results.stacks[1].sources = {{"torch", "git abc"}};
  EXPECT_THAT(to_terminal(results), Not(HasSubstr("Both sides")));
}

TEST(OldBaseline, IsComparedOnTheClaimsThatItJudged) {
  const Verdict passed{Outcome::pass};
  const JudgedClaim odd = wrong("gradients", unexplained, 51);
  const JudgedClaim ignored = wrong("precision", "setting-ignored");
  const Verdict stopped = unclaimed("Rank 0 computes in float32, and should in bfloat16.", "setting-ignored");
  EXPECT_EQ(change_between(passed, claiming({odd})), Change::regression);
  EXPECT_EQ(change_between(passed, claiming({wrong("offload", "setting-ignored")})), Change::not_compared);
  EXPECT_EQ(change_between(passed, claiming({wrong("offload", "setting-ignored"), odd})), Change::regression);
  EXPECT_EQ(change_between(passed, claiming({odd, {"resume", Outcome::pass}})), Change::not_compared);
  EXPECT_EQ(change_between(passed, claiming({wrong("resume", unexplained)})), Change::regression);
  EXPECT_EQ(change_between(stopped, claiming({ignored})), Change::unchanged_failure);
  EXPECT_EQ(change_between(stopped, claiming({ignored, odd})), Change::not_compared);
  EXPECT_EQ(change_between(stopped, claiming({ignored, wrong("strategy", "strategy-not-engaged")})),
            Change::regression);
  EXPECT_EQ(change_between(unclaimed("Updates differ.", unexplained, "update", 60),
                           claiming({odd, wrong("updates", unexplained, 60)})),
            Change::regression);
  EXPECT_EQ(change_between(raised("", ""), claiming({odd})), Change::regression);
  const Verdict misnamed =
      unclaimed("After resuming, the updates differ.", "resume-loses-schedule", "updates", 0.5);
  EXPECT_EQ(change_between(misnamed, claiming({wrong("resume", unexplained, 0.5)})),
            Change::unchanged_failure);
  EXPECT_EQ(change_between(misnamed, claiming({wrong("resume", unexplained, 0.7)})), Change::regression);

  const Results results = gate_between(stopped, claiming({ignored, odd}));
  EXPECT_EQ(exit_status(results), 0);
  for (const std::string& report : {to_terminal(results), to_markdown(results), to_html(results)})
    EXPECT_THAT(report,
                testing::AllOf(HasSubstr("1 case was not compared."), HasSubstr("gradients, in 1 case.")));
}

TEST(OldBaseline, ListsTheCasesThatOnlyOneSideJudged) {
  const Results both = gate_between({Outcome::pass}, claiming({wrong("gradients", unexplained)}));
  const auto status_with = [&](const std::function<void(StackResult&)>& change, int side) {
    Results results = both;
    change(results.stacks[side]);
    return exit_status(results);
  };
  const auto missing = [](StackResult& stack) { stack.cases.erase(stack.cases.begin()); };
  const auto skipped = [](StackResult& stack) {
    stack.cases[0] = {.id = "s/case", .verdict = {Outcome::unsupported}};
  };
  EXPECT_EQ(status_with(missing, 0), 0);
  EXPECT_EQ(status_with(missing, 1), 0);
  EXPECT_EQ(status_with(skipped, 0), 0);
  EXPECT_EQ(status_with(skipped, 1), 1);
  EXPECT_EQ(status_with([](StackResult& stack) { stack.cases[0].devices = "virtual"; }, 1), 0);
  EXPECT_EQ(status_with([](StackResult& stack) { stack.cases[0].devices = "cuda"; }, 0), 125);
  EXPECT_EQ(status_with(
                [](StackResult& stack) {
                  stack.cases = {{.id = "t/other", .verdict = {Outcome::pass}, .devices = "cpu"}};
                },
                0),
            125);
}

TEST(Gate, DoesNotHoldRanksThatSharedAGpuAgainstRanksThatDidNot) {
  Results results = gate_between(claiming({}), claiming({}));
  for (StackResult& stack : results.stacks) stack.cases[0].devices = "cuda";
  results.stacks[1].cases[0].shared_gpu = "nccl";
  const Changes changes = changes_of(parse_results(to_json_text(results)));
  EXPECT_EQ(gate_status(changes), 125);
  EXPECT_THAT(changes.refusal, HasSubstr("on shared cuda devices in the candidate"));

  results.stacks[0].cases[0].shared_gpu = "gloo";
  EXPECT_EQ(gate_status(changes_of(results)), 0);
}

TEST(OldBaseline, IsHeldAgainstTheFirstWrongStepAndNotTheWorst) {
  const Verdict old = unclaimed("Gradients differ.", "a", "gradient", 0.1);
  Verdict now = claiming({wrong("gradients", "a", 0.9)});
  now.evidence = old.evidence;
  EXPECT_EQ(change_between(old, now), Change::unchanged_failure);
  now.evidence.error = 0.3;
  EXPECT_EQ(change_between(old, now), Change::regression);
}

TEST(OldBaseline, DidNotLookBeyondACrashOrTheFirstFaultOfAResumedRun) {
  const Verdict lost =
      unclaimed("After resuming, the weights differ.", "resume-loses-weights", "weights", 0.05);
  const auto losing_more = [](double size) {
    return claiming(
        {{"resume", Outcome::fail, "", {"resume-loses-weights", "resume-loses-optimizer-state"}, size}});
  };
  EXPECT_EQ(change_between(lost, losing_more(0.05)), Change::not_compared);
  EXPECT_EQ(change_between(lost, losing_more(0.5)), Change::regression);

  const JudgedClaim crash{"finishes", Outcome::crash, "Rank 0 raised while saving: KeyError", {"a"}};
  const Verdict crashed{crash.outcome, crash.summary, crash.causes};
  EXPECT_EQ(change_between(crashed, claiming({crash})), Change::unchanged_failure);
  EXPECT_EQ(change_between(crashed, claiming({crash, wrong("gradients", unexplained)})),
            Change::not_compared);
}

TEST(OldBaseline, DoesNotLoseACaseThatTuneforkNoLongerRunsOnCpuRanks) {
  const auto status_with = [](const Unsupported& reason) {
    Results results = gate_between({Outcome::pass}, claiming({}));
    results.stacks[1].cases[0] = {.id = "s/case", .verdict = not_run(reason), .devices = "none"};
    return exit_status(results);
  };
  EXPECT_EQ(status_with({Obstacle::needs_gpus, "offloading to the CPU"}), 0);
  EXPECT_EQ(status_with({Obstacle::package_absent, "peft"}), 1);
  EXPECT_EQ(status_with({Obstacle::rocm_build}), 125);
  EXPECT_EQ(status_with({Obstacle::no_compiler, "virtual GPUs are compiled for each torch"}), 125);
}

TEST(OldBaseline, OfRealReleasesShowsTheOneErrorThatDoubledUnderItsCauses) {
  const auto history = [](const std::string& release) {
    const std::string file = TUNEFORK_TESTS "/stored/results-1-of-" + release + ".json.xz";
    return parse_results(run_program({{"xzcat", file}}).output).stacks.at(0);
  };
  const Results results{.gate = true, .stacks = {history("4.46.3"), history("4.47.1")}};
  std::vector<std::string> changed;
  for (const CaseChange& pair : changes_of(results).of(Change::regression)) {
    if (!pair.how.empty()) changed.push_back(pair.id + ": " + pair.how);
  }
  EXPECT_THAT(changed,
              testing::ElementsAre(StartsWith(
                  "last_batch/stream-short-window/llama-2-7b/full/single: the error of the case grew")));
  EXPECT_EQ(exit_status({.gate = true, .stacks = {results.stacks[0], results.stacks[0]}}), 0);
}

}  // namespace
}  // namespace tunefork
