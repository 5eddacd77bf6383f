#include <gmock/gmock.h>

#include "base/errors.h"
#include "base/places.h"
#include "gate/exact_waivers.h"
#include "gate/gate.h"
#include "records/waiver.h"
#include "records/waiver_coverage.h"
#include "stacks/stack_file.h"

namespace tunefork {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Strings = std::vector<std::string>;

CaseResult came_out(const std::string& id, Outcome outcome, Strings causes = {}) {
  return {.id = id, .verdict = {outcome, "", std::move(causes)}};
}

StackResult under(const std::vector<Waiver>& waivers, std::vector<CaseResult> cases) {
  StackResult stack{.cases = std::move(cases)};
  waive_anew(waivers, stack);
  return stack;
}

TEST(Waiver, DoesNotCoverAFinishedJobWhoseEvidenceIsMissing) {
  CaseResult result = came_out("s/a", Outcome::fail, {"rank-mean"});
  result.verdict.claims = {{"gradients", Outcome::fail, "", {"rank-mean"}}, {"updates", Outcome::error}};
  const std::vector<Waiver> waivers{{{"s/a"}, {"rank-mean"}, "Known."}};
  EXPECT_EQ(exit_status({.stacks = {under(waivers, {result})}}), 1);
  result.verdict.outcome = result.verdict.claims[0].outcome = Outcome::crash;
  EXPECT_EQ(exit_status({.stacks = {under(waivers, {result})}}), 0);
}

TEST(UnneededWaivers, AreThoseWhoseCasesRanAndDoNotFailThatWay) {
  using enum Outcome;
  const std::vector<CaseResult> cases{
      came_out("s/pass", pass),   came_out("s/a", fail, {"a"}),           came_out("t/skip", unsupported),
      came_out("t/error", error), came_out("t/odd", fail, {unexplained}), came_out("t/crash", crash, {"c"})};
  const auto unneeded = [&](Strings entries, Strings causes) {
    return unneeded_waivers(under({{std::move(entries), std::move(causes), ""}}, cases));
  };
  EXPECT_THAT(unneeded({"s/pass", "s/a"}, {"a"}),
              ElementsAre(FieldsAre(Strings{"s/pass"}, Strings{"a"}, "")));
  EXPECT_THAT(unneeded({"s/*"}, {"a", "b"}), ElementsAre(FieldsAre(Strings{"s/*"}, Strings{"b"}, "")));
  EXPECT_THAT(unneeded({"s/a"}, {"b"}), ElementsAre(FieldsAre(Strings{"s/a"}, Strings{"b"}, "")));
  EXPECT_THAT(unneeded({"s/a", "t/skip"}, {"a", "b"}), IsEmpty());
  EXPECT_THAT(unneeded({"s/p", "u/**", "t/skip", "t/error", "t/odd", "t/crash", "**"}, {"a"}), IsEmpty());
}

TEST(ExactWaivers, CoverTheFailuresThatExistAndNoOther) {
  using enum Outcome;
  const StackResult stack =
      under({{{"s/*"}, {"rank-mean"}, "Ours."}},
            {came_out("s/z", fail, {"times-ranks", "rank-mean"}), came_out("s/a", fail, {"rank-mean"}),
             came_out("s/pass", pass), came_out("s/odd", fail, {"rank-mean", unexplained})});
  const ExactWaivers exact = exact_waivers({.stacks = {stack}}, {});
  EXPECT_THAT(exact.waivers,
              ElementsAre(FieldsAre(Strings{"s/a", "s/z"}, Strings{"rank-mean"}, "Ours."),
                          FieldsAre(Strings{"s/z"}, Strings{"times-ranks"}, HasSubstr("number of GPUs"))));
  EXPECT_THAT(exact.not_waivable, ElementsAre("s/odd"));
  EXPECT_FALSE(under(exact.waivers, {came_out("s/pass", fail, {"rank-mean"})}).cases[0].waived);
}

TEST(ExactWaivers, KeepWhatTheRunSaysNothingAbout) {
  using enum Outcome;
  const std::string ran = "accumulation/equal-rows/llama-2-7b/full/single";
  const StackResult stack{.cases = {came_out(ran, pass), came_out("s/fixed", pass),
                                    came_out("s/error", error), came_out("s/skip", unsupported),
                                    came_out("s/odd", crash, {unexplained})}};
  const Strings entries{
      "accumulation/*-rows/llama-2-7b/full/single", "lora/**", "s/fixed", "s/error", "s/skip", "s/odd"};
  const Strings kept =
      exact_waivers({.stacks = {stack}}, {{entries, {"rank-mean"}, "Ours."}}).waivers.at(0).cases;
  EXPECT_THAT(kept, testing::IsSupersetOf(Strings{"accumulation/ragged-rows/llama-2-7b/full/single",
                                                  "lora/**", "s/error", "s/skip", "s/odd"}));
  EXPECT_THAT(kept, testing::Each(testing::Not(testing::AnyOf(ran, entries[0], "s/fixed"))));
}

TEST(WaiverFile, OfTheDefaultStackNamesEachCase) {
  const std::vector<Waiver> waivers = parse_stack_argument("").waivers;
  ASSERT_THAT(waivers, testing::Not(IsEmpty()));
  for (const Waiver& waiver : waivers) EXPECT_THAT(waiver.cases, testing::Each(testing::Not(HasSubstr("*"))));
  CaseResult passes_today =
      came_out("architectures/causal-split/llama/full/split2", Outcome::crash, {"tensors-on-two-devices"});
  apply_waivers(waivers, passes_today);
  EXPECT_FALSE(passes_today.waived);
}

TEST(WaiverFile, ReadsAsItWasWrittenAlsoBesideAStackFile) {
  const ScratchFolder folder;
  const std::string reason = "null: \"it's\" #12 [é]\n- x";
  write_file(folder.path() / "known.yml", waiver_file_text({{{"**/a", "s/b@c"}, {"rank-mean"}, reason}}));
  write_file(folder.path() / "stack.yml", "pins: torch\nwaivers: known.yml");
  EXPECT_THAT(read_stack_file(folder.path() / "stack.yml").waivers,
              ElementsAre(FieldsAre(Strings{"**/a", "s/b@c"}, Strings{"rank-mean"}, reason)));
  write_file(folder.path() / "known.yml", waiver_file_text({}));
  EXPECT_THAT(read_stack_file(folder.path() / "stack.yml").waivers, IsEmpty());
  fs::remove(folder.path() / "known.yml");
  EXPECT_THAT([&] { read_stack_file(folder.path() / "stack.yml"); },
              testing::ThrowsMessage<BadInput>(HasSubstr("stack.yml:2: 'waivers' must be a list or name")));
}

}  // namespace
}  // namespace tunefork
