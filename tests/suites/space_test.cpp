// The space of jobs: its ids, the pairs that its cases cover, and the draws of `explore`.
#include <fmt/ranges.h>
#include <gmock/gmock.h>

#include <set>

#include "base/files.h"
#include "base/places.h"
#include "base/process.h"
#include "records/settings.h"
#include "suites/space/draws.h"
#include "suites/space/pairs.h"
#include "suites/space/rules.h"

namespace tunefork::space {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;
using testing::ThrowsMessage;

std::vector<Point> points_of_pairs() {
  std::vector<Point> points;
  for (const Case& entry : select_cases(Profile::full, {"pairs/**"})) points.push_back(point_named(entry.id));
  return points;
}

Point point_of(const std::string& scenario, const std::string& rest = "llama-2-7b/full/single") {
  return point_named("explore/" + scenario + "/" + rest);
}

Pair pair_of(const std::string& one, const std::string& other) {
  return std::minmax({choice_named(one), choice_named(other)});
}

TEST(Space, HasEveryDeclaredValueOrSaysWhyNot) {
  for (const JobSetting& setting : job_settings()) {
    for (const nlohmann::json& value : setting.values) {
      const std::string id = id_of(setting, value);
      if (!why_left_out(id).empty()) continue;
      EXPECT_EQ(id_of(choice_named(id)), id);
    }
  }
}

TEST(Space, GivesAJobTheSettingsThatItsIdNames) {
  const std::string id = "explore/accumulation=3+drop-last+rank=8/gpt2/lora/fsdp2x3";
  const Case entry = select_cases(Profile::smoke, {id}).at(0);
  EXPECT_EQ(entry.id, id);
  EXPECT_EQ(entry.job.accumulation, 3);
  EXPECT_TRUE(entry.job.loader.drop_last);
  EXPECT_EQ(entry.job.adapter.rank, 8);
  EXPECT_EQ(entry.job.adapter.method, Method::lora);
  EXPECT_EQ(entry.job.shape.id, "gpt2");
  EXPECT_EQ(entry.job.layout, (Layout{Strategy::fsdp2, 3}));
}

TEST(Space, SaysWhatIsWrongWithAnId) {
  const auto refuses = [](const std::string& scenario, const std::string& why) {
    EXPECT_THAT([&] { point_of(scenario); }, ThrowsMessage<BadInput>(HasSubstr(why))) << scenario;
  };
  refuses("acumulation=2", "'acumulation=2' is no setting");
  refuses("accumulation=7", "accumulation=1, accumulation=2, accumulation=3");
  refuses("accumulation=2+accumulation=3", "'accumulation' twice");
  refuses("rank=8", "it is a setting of LoRA");
  refuses("precision=tf32", "it needs a real GPU");
  refuses("drop-last+", "is no setting");
}

// Also writes build/excluded-pairs.txt.
TEST(Pairs, EachMeetOrAreExcludedForAReason) {
  const std::vector<Point> points = points_of_pairs();
  std::string excluded;
  std::vector<std::string> untested;
  for (const Pair& pair : all_pairs()) {
    const std::string both = id_of(pair.first) + " with " + id_of(pair.second);
    if (const std::string why = why_apart(pair); !why.empty()) {
      excluded += fmt::format("{}: {}\n", both, why);
    } else if (std::ranges::none_of(points, [&](const Point& point) { return tests(point, pair); })) {
      untested.push_back(both);
    }
  }
  EXPECT_THAT(untested, IsEmpty());
  EXPECT_THAT(excluded, HasSubstr("method=full with rank=8: it is a setting of LoRA\n"));
  write_file(own_program("../excluded-pairs.txt"), excluded);
}

TEST(Pairs, AreAllStoredSoThatTheirIdsStay) {
  const std::vector<std::string> stored = words(read_file(resource("fixtures/pairs.txt")));
  std::vector<Point> points;
  for (const std::string& id : stored)
    EXPECT_EQ(case_at("pairs", points.emplace_back(point_named(id))).id, id);
  std::string missing;
  for (const Point& point : further_points(points)) missing += case_at("pairs", point).id + "\n";
  EXPECT_TRUE(missing.empty()) << "Append these to fixtures/pairs.txt:\n" << missing;
}

TEST(Pairs, OfANewValueComeInNewCasesThatHaveIt) {
  const Choice added = choice_named("accumulation=3");
  std::vector<Point> earlier = points_of_pairs();
  for (Point& point : earlier) {
    if (point[added.axis] == added.value) point[added.axis] = choice_named("accumulation=2").value;
  }
  const std::vector<Point> further = further_points(earlier);
  ASSERT_THAT(further, testing::Not(IsEmpty()));
  for (const Point& point : further) EXPECT_EQ(point[added.axis], added.value);
}

TEST(Pairs, DoNotCountWhereAKnownCrashOrACoarseToleranceHidesThem) {
  const Pair pair = pair_of("accumulation=2", "checkpointing=reentrant");
  const std::string both = "accumulation=2+checkpointing=reentrant";
  EXPECT_TRUE(tests(point_of(both), pair));
  EXPECT_FALSE(tests(point_of(both, "llama-2-7b/prefix/single"), pair));
  EXPECT_FALSE(tests(point_of(both + "+precision=bf16"), pair));
  // The crash itself has its case.
  EXPECT_TRUE(
      tests(point_of(both, "llama-2-7b/prefix/single"), pair_of("method=prefix", "checkpointing=reentrant")));
}

std::vector<Point> drawn(std::uint64_t seed, int count) {
  Draws draws(seed);
  std::vector<Point> points(count);
  std::ranges::generate(points, [&] { return draws.next(); });
  return points;
}

TEST(Draws, FollowFromTheSeed) {
  EXPECT_EQ(drawn(1, 30), drawn(1, 30));
  EXPECT_NE(drawn(1, 30), drawn(2, 30));
}

TEST(Draws, ReachEveryValueInJobsThatTheirIdsName) {
  std::set<std::string> unmet;
  for (const Axis& axis : axes()) {
    for (const Value& value : axis.values | std::views::drop(1)) unmet.insert(value.id);
  }
  int on_several_ranks = 0;
  for (const Point& point : drawn(0, 1500)) {
    const Case entry = case_at("explore", point);
    ASSERT_EQ(point_named(entry.id), point) << entry.id;
    if (ranks(entry.job.layout) > 1) ++on_several_ranks;
    for (const Choice& choice : choices_in(point)) unmet.erase(id_of(choice));
  }
  EXPECT_THAT(unmet, IsEmpty());
  EXPECT_EQ(on_several_ranks, 500);
}

}  // namespace
}  // namespace tunefork::space
