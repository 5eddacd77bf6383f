#include "rehearse/data/printed.h"

#include <gmock/gmock.h>

#include "base/errors.h"

namespace tunefork {
namespace {

using nlohmann::json;

TEST(PrintedLists, AreReadAsPythonAndNumPyWroteThem) {
  const std::map<std::string, std::string> lists{
      {"[{'role': 'user'}\n {'role': 'tool'}]", R"([{"role": "user"}, {"role": "tool"}])"},
      {R"(["it's", 'say "a"', 'both \' "', 'a\\', '\n\t'])",
       R"(["it's", "say \"a\"", "both ' \"", "a\\", "\n\t"])"},
      {R"(['café 🚀' '\xa0\u200b\U000e0067'])", R"(["café 🚀", "\u00a0\u200b\udb40\udc67"])"},
      {"['None, [...] dtype=x)']", R"-(["None, [...] dtype=x)"])-"},
      {"[   1 -100\n    7]", "[1, -100, 7]"},
      {"[1.  0.5 1.e-05 nan np.int64(3)]", "[1.0, 0.5, 1e-5, null, 3]"},
      {"[{'calls': array([{'a': None, 'b': True}],\n dtype=object), 'c': False}]",
       R"([{"calls": [{"a": null, "b": true}], "c": false}])"},
      {"[array(['q', 'a'], dtype='<U1') ('r', 'b')]", R"([["q", "a"], ["r", "b"]])"},
      {R"( [{"a": null}])", R"([{"a": null}])"}};
  for (const auto& [text, list] : lists) EXPECT_EQ(list_in(text), json::parse(list)) << text;
}

TEST(PrintedLists, AreNotSeenInOtherText) {
  for (const std::string& text : std::vector<std::string>{
           "", "[INST] hi", "[1] and more", "[1][2]", "['open]", "[{'a'}]", "[[1]", "[...]", "{'a': 1}",
           "['\\", std::string(100'000, '[') + std::string(100'000, ']')})
    EXPECT_EQ(list_in(text), nullptr) << text.substr(0, 40);
}

TEST(PrintedLists, WithoutTheirMiddleAreRefused) {
  EXPECT_THAT([] { list_in("[1 2 3 ... 7 8 9]"); },
              testing::ThrowsMessage<BadInput>(testing::HasSubstr("the middle of a long list")));
}

}  // namespace
}  // namespace tunefork
