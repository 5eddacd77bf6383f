// What the profiles must hold.
#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "suites/case.h"

namespace tunefork {
namespace {

// Under ctest each suite is a test of its own, which fails if none of its cases can run.
TEST(Profiles, SmokeHasACaseForTwoGpusOfEverySuiteInStandard) {
  const auto suite_of = [](const Case& entry) { return entry.id.substr(0, entry.id.find('/')); };
  std::set<std::string> suites;
  std::set<std::string> fitting;
  for (const Case& entry : select_cases(Profile::standard, {})) suites.insert(suite_of(entry));
  for (const Case& entry : select_cases(Profile::smoke, {})) {
    if (std::max(entry.job.layout.devices, entry.job.resume_devices) <= 2) fitting.insert(suite_of(entry));
  }
  EXPECT_TRUE(suites.contains("placement"));
  EXPECT_EQ(fitting, suites);
}

}  // namespace
}  // namespace tunefork
