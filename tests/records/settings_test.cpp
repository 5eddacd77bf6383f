#include "records/settings.h"

#include <gtest/gtest.h>

#include <set>

namespace tunefork {
namespace {

TEST(Settings, HaveValuesThatChangeAJobAndSurviveItsFile) {
  for (const JobSetting& setting : job_settings()) {
    for (const nlohmann::json& value : setting.values) {
      Job job;
      setting.field.set(job, value);
      EXPECT_NE(job, Job{}) << id_of(setting, value);
      EXPECT_EQ(parse_job(to_json_text(job)), job) << id_of(setting, value);
    }
  }
}

TEST(Settings, NameEachValueOnce) {
  std::set<std::string> ids;
  for (const JobSetting& setting : job_settings()) {
    for (const nlohmann::json& value : setting.values)
      EXPECT_TRUE(ids.insert(id_of(setting, value)).second) << id_of(setting, value);
  }
  for (const char* id : {"checkpointing=non-reentrant", "drop-last", "no-even-batches", "accumulation=2"})
    EXPECT_TRUE(ids.contains(id)) << id;
}

TEST(Settings, ThatAFileLacksHaveTheirDefaults) {
  EXPECT_EQ(parse_job(R"({"accumulation": 3})"), Job{.accumulation = 3});
  EXPECT_THROW(parse_job(R"({"precision": "fp4"})"), BadInput);
}

}  // namespace
}  // namespace tunefork
