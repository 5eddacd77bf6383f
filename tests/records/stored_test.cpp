// Files as users have stored them. Every later release must open them whole, so tests/stored/ only grows.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "base/errors.h"
#include "base/growing_file.h"
#include "base/places.h"
#include "stacks/stack_file.h"

namespace tunefork {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

const fs::path stored = TUNEFORK_TESTS "/stored";

TEST(Stored, ResultsOfSchemaOneKeepEveryValue) {
  const auto then = nlohmann::json::parse(read_file(stored / "results-1.json"));
  const auto now = nlohmann::json::parse(to_json_text(read_results(stored / "results-1.json")));
  ASSERT_GE(then["stacks"][0]["cases"].size(), 4);
  for (const nlohmann::json& change : nlohmann::json::diff(then, now))
    EXPECT_EQ(change["op"], "add") << change;
}

TEST(Stored, StackAndWaiverFilesOfSchemaOneOpen) {
  const StackFile stack = read_stack_file(stored / "stack-1.yml");
  EXPECT_THAT(stack.pins, ElementsAre("python==3.11", "transformers==4.46.2"));
  EXPECT_THAT(stack.waivers.at(0).causes, ElementsAre("not-divided", "times-ranks"));
  EXPECT_THAT(read_waiver_file(stored / "waivers-1.yml").at(0).cases, ElementsAre("loss/first-label/**"));
}

TEST(Stored, ResultsThatAreCutOffForeignOrNewerAreRefusedWithTheReason) {
  const auto refuses = [](const std::string& text, const char* reason) {
    EXPECT_THAT([&] { parse_results(text); }, testing::ThrowsMessage<BadInput>(HasSubstr(reason)));
  };
  const std::string whole = read_file(stored / "results-1.json");
  for (std::size_t size = 0; size + 1 < whole.size(); size += 97) refuses(whole.substr(0, size), "cut off");
  refuses(R"({"tests": 3})", "not tunefork results");
  refuses(R"({"schema": 2, "stacks": []})", "schema 2");
}

TEST(Stored, AGrowingFileIsWholeAfterEveryAdditionAndLeavesNoSpare) {
  const ScratchFolder folder;
  std::string body;
  {
    GrowingFile file(folder.path() / "list", "[0", "]");
    for (int i = 1; i < 12; ++i) {
      file.add("," + std::to_string(i));
      body += "," + std::to_string(i);
      EXPECT_EQ(read_file(folder.path() / "list"), "[0" + body + "]");
    }
  }
  EXPECT_EQ(std::distance(fs::directory_iterator(folder.path()), {}), 1);
}

}  // namespace
}  // namespace tunefork
