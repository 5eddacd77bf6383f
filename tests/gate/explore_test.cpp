// Shrinking and grouping, on a stack that is only a list of the settings with which it fails.
#include <gmock/gmock.h>

#include "gate/explore/defect_log.h"
#include "gate/explore/shrink.h"
#include "suites/space/draws.h"

namespace tunefork {
namespace {

using space::Point;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

Point job_with(const std::string& scenario, const std::string& rest = "llama-2-7b/full/single") {
  return space::point_named("explore/" + scenario + "/" + rest);
}

const Symptom wrong_gradients{"unexplained", "gradients"};

struct PretendedStack {
  std::vector<std::pair<Point, Symptom>> defects;
  int runs = 0;

  std::set<Symptom> operator()(const Point& point) {
    ++runs;
    std::set<Symptom> symptoms;
    for (const auto& [needed, symptom] : defects) {
      if (contains(point, needed)) symptoms.insert(symptom);
    }
    return symptoms;
  }
};

TEST(ShrunkJob, HasOnlyTheSettingsThatItNeedsToFail) {
  const Point needed = job_with("clip=0.05+padding=left");
  const Point drawn =
      job_with("accumulation=3+clip=0.05+padding=left+rank=8+shard=gradients-only", "gpt2/lora/fsdp1x3");
  EXPECT_EQ(shrunk(drawn, [&](const Point& point) { return contains(point, needed); }), needed);
}

TEST(ShrunkJob, KeepsWhatItsSettingsDependOnAndTakesTheSimplestValue) {
  const auto fails = [](const Point& point) {
    const Job job = space::case_at("explore", point).job;
    return job.adapter.rank == 8 && job.accumulation > 1;
  };
  EXPECT_EQ(shrunk(job_with("accumulation=3+drop-last+rank=8", "gpt2/dora/ddp3"), fails),
            job_with("accumulation=2+rank=8", "llama-2-7b/lora/single"));
}

TEST(DefectLog, CountsJobsThatFailForOneReasonAsOneDefect) {
  const Point needed = job_with("clip=0.05+padding=left");
  PretendedStack stack{{{needed, {"wrong-update"}}}};
  DefectLog log(std::ref(stack), {});
  const Point first = job_with("accumulation=2+clip=0.05+padding=left");
  EXPECT_THAT(log.account_for(first, stack(first)), ElementsAre(needed));
  const Point second = job_with("clip=0.05+drop-last+padding=left", "gpt2/lora/ddp2");
  const std::set<Symptom> symptoms = stack(second);
  stack.runs = 0;
  EXPECT_THAT(log.account_for(second, symptoms), IsEmpty());
  EXPECT_EQ(stack.runs, 2) << "one without each of the two settings";
  ASSERT_EQ(log.entries().size(), 1);
  EXPECT_EQ(log.entries()[0].jobs, 2);
}

TEST(DefectLog, KeepsApartFailuresThatLookAlikeAndNeedOtherSettings) {
  const Point one = job_with("clip=0.05");
  const Point other = job_with("drop-last+padding=left");
  PretendedStack stack{{{one, wrong_gradients}, {other, wrong_gradients}}};
  DefectLog log(std::ref(stack), {});
  const Point both = job_with("clip=0.05+drop-last+epochs=2+padding=left");
  EXPECT_THAT(log.account_for(both, stack(both)), UnorderedElementsAre(one, other));
}

TEST(DefectLog, FindsANewDefectInAJobThatAlsoHasAKnownOne) {
  const Point known = job_with("accumulation=2+head=single-label");
  const Point unknown = job_with("clip=0.05");
  PretendedStack stack{{{known, {"not-divided"}}, {unknown, wrong_gradients}}};
  DefectLog log(std::ref(stack),
                {{.cases = {space::case_at("explore", known).id}, .causes = {"not-divided"}}});
  const Point both = job_with("accumulation=2+clip=0.05+head=single-label");
  EXPECT_THAT(log.account_for(both, stack(both)), UnorderedElementsAre(known, unknown));
}

TEST(DefectLog, FindsASecondDefectWithTheCauseOfAWaivedOneInTheSameJob) {
  const Point waived = job_with("clip=0.05+epochs=2");
  const Point other = job_with("checkpointing=reentrant+clip=0.05");
  PretendedStack stack{{{waived, {"not-clipped"}}, {other, {"not-clipped"}}}};
  DefectLog log(std::ref(stack),
                {{.cases = {space::case_at("explore", waived).id}, .causes = {"not-clipped"}}});
  const Point both = job_with("checkpointing=reentrant+clip=0.05+epochs=2");
  EXPECT_THAT(log.account_for(both, stack(both)), UnorderedElementsAre(waived, other));
}

TEST(DefectLog, DoesNotTakeAWaiverForAJobThatOnlyHasTheSameCause) {
  const Point waived = job_with("accumulation=2+head=single-label");
  const Point other = job_with("accumulation=2+label-smoothing=0.1");
  PretendedStack stack{{{waived, {"not-divided"}}, {other, {"not-divided"}}}};
  DefectLog log(std::ref(stack),
                {{.cases = {space::case_at("explore", waived).id}, .causes = {"not-divided"}}});
  const Point drawn = job_with("accumulation=2+epochs=2+label-smoothing=0.1");
  EXPECT_THAT(log.account_for(drawn, stack(drawn)), ElementsAre(other));
}

}  // namespace
}  // namespace tunefork
