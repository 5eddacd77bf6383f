// The manual has an entry for every name that a report can show.
#include <gtest/gtest.h>

#include "judge/causes.h"
#include "records/files.h"
#include "suites/case.h"

namespace tunefork {
namespace {

bool has_entry(const std::string& page, std::string_view name) {
  return read_file(TUNEFORK_TESTS "/../docs/" + page).find("\n| `" + std::string(name) + "` |") !=
         std::string::npos;
}

TEST(Manual, ExplainsEveryCause) {
  for (const Cause& cause : causes()) EXPECT_TRUE(has_entry("causes.md", cause.id)) << cause.id;
}

TEST(Manual, StatesEveryRequirement) {
  for (const Case& entry : all_cases())
    ASSERT_TRUE(has_entry("requirements.md", entry.requirement)) << entry.id;
}

}  // namespace
}  // namespace tunefork
