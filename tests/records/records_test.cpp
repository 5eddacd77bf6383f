#include <gmock/gmock.h>

#include "base/errors.h"
#include "base/places.h"
#include "records/trace.h"
#include "records/waiver.h"

namespace tunefork {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

CaseResult ended(Outcome outcome, std::vector<std::string> causes = {}) {
  return {.id = "loss/first-label/llama-2-7b/full/single",
          .verdict = {outcome, "summary", std::move(causes)},
          .devices = "cpu"};
}

Results results_of(std::vector<CaseResult> cases) {
  return {.stacks = {{.name = "stack", .cases = std::move(cases)}}};
}

TEST(Glob, OneStarStaysInItsSegmentAndTwoCross) {
  EXPECT_TRUE(glob_matches("a/*/c", "a/b@x/c"));
  EXPECT_FALSE(glob_matches("a/*", "a/b/c"));
  EXPECT_TRUE(glob_matches("a/**", "a/b/c"));
  EXPECT_TRUE(glob_matches("**/c*", "a/b/c2"));
  EXPECT_FALSE(glob_matches("a/b", "a/bc"));
  EXPECT_FALSE(glob_matches("a.c", "abc"));
}

TEST(Waiver, MustCoverEveryCause) {
  CaseResult result = ended(Outcome::fail, {"rank-mean", "times-ranks"});
  apply_waivers({{{"loss/**"}, {"rank-mean"}, "Known."}, {{"lora/**"}, {"times-ranks"}, "Elsewhere."}},
                result);
  EXPECT_FALSE(result.waived);
  apply_waivers({{{"loss/**"}, {"rank-mean"}, "Known."}, {{"**"}, {"times-ranks"}, "Too."}}, result);
  EXPECT_TRUE(result.waived);
  EXPECT_EQ(result.verdict.outcome, Outcome::fail);
}

TEST(Waiver, NeverCoversTheUnexplainedOrAnError) {
  for (CaseResult result :
       {ended(Outcome::fail, {unexplained}), ended(Outcome::error, {"rank-mean"}), ended(Outcome::crash)}) {
    apply_waivers({{{"**"}, {unexplained, "rank-mean"}, "All."}}, result);
    EXPECT_FALSE(result.waived);
  }
}

TEST(ExitStatus, IsZeroOnlyForACompleteRunThatJudgedSomething) {
  using enum Outcome;
  EXPECT_EQ(exit_status(results_of({ended(pass), ended(unsupported)})), 0);
  EXPECT_EQ(exit_status(results_of({ended(unsupported)})), 125);
  EXPECT_EQ(exit_status(results_of({})), 125);
  EXPECT_EQ(exit_status({}), 125);
  EXPECT_EQ(exit_status(results_of({ended(pass), ended(error)})), 125);
  EXPECT_EQ(exit_status(results_of({ended(error), ended(hang)})), 1);

  Results results = results_of({ended(fail)});
  results.stacks[0].cases[0].waived = true;
  EXPECT_EQ(exit_status(results), 0);
  results.complete = false;
  EXPECT_EQ(exit_status(results), 125);
  results.stacks[0].state = StackState::not_imported;
  EXPECT_EQ(exit_status(results), 1);
}

TEST(Results, SurviveTheirFile) {
  Results results = results_of({ended(Outcome::fail, {"rank-mean"})});
  results.stacks[0].cases[0].verdict.evidence = {3, "gradient", "w", 1, 1, 0.5, 1e-4};
  results.stacks[0].machine = {.gpus = {"H100"}, .nodes = 2};
  const std::string text = to_json_text(results);
  EXPECT_EQ(to_json_text(parse_results(text)), text);
  EXPECT_THAT([&] { parse_results(text.substr(0, text.size() / 2)); },
              ThrowsMessage<BadInput>(HasSubstr("cut off")));
  EXPECT_THAT([] { parse_results(R"({"schema": 2, "stacks": []})"); },
              ThrowsMessage<BadInput>(HasSubstr("schema 2")));
  EXPECT_THAT([] { parse_results("[]"); }, ThrowsMessage<BadInput>(HasSubstr("not tunefork results")));
}

TEST(Trace, ThatIsCutOffTellsHowFarItGot) {
  const std::string step =
      R"({"event": "step", "tensors": [{"name": "w", "shape": [2], "dtype": "float32"}]})"
      "\n";
  const RankTrace trace = parse_rank_trace(step + std::string(8, '\0') + step + "123");
  EXPECT_EQ(trace.steps.size(), 1);
  EXPECT_EQ(trace.ending, Ending::died);
  EXPECT_EQ(parse_rank_trace("no event\n").ending, Ending::broken);
}

TEST(Text, IsReadAsEditorsWriteIt) {
  const ScratchFolder folder;
  const auto read = [&](const std::string& bytes) {
    write_file(folder.path() / "file", bytes);
    return read_text(folder.path() / "file");
  };
  EXPECT_EQ(read("\xEF\xBB\xBFx\r\ny\r"), "x\ny\n");
  EXPECT_EQ(read({"\xFF\xFEx\0\xE9\0", 6}), "xé");
  EXPECT_EQ(read({"\xFE\xFF\0x\0\xE9", 6}), "xé");
  EXPECT_THROW(read("\xFF\xFEx"), BadInput);
}

}  // namespace
}  // namespace tunefork
