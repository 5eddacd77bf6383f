#include "rehearse/data/rows.h"

#include <fmt/ranges.h>
#include <gmock/gmock.h>

#include "base/errors.h"
#include "base/random.h"
#include "tests/rehearse/data/checked.h"

namespace tunefork {
namespace {

using nlohmann::json;
using testing::HasSubstr;
using testing::ThrowsMessage;

json fields_in(const std::string& bytes, const std::string& name = "rows") {
  json fields;
  for (const DataRow& row : rows_in(bytes, name)) fields.push_back(row.fields);
  return fields;
}

std::string replaced(const std::string& text, char from, const std::string& to) {
  std::string result;
  for (const char c : text) c == from ? result += to : result += c;
  return result;
}

std::string as_utf16(const std::string& text) {
  const std::u16string units = u"\uFEFF" + fs::path(text).u16string();
  return {reinterpret_cast<const char*>(units.data()), 2 * units.size()};
}

TEST(Rows, ReadBackSeededTextInEveryFormat) {
  const std::vector<std::string> pieces{"a", " ", "\"", ",", ";", "\t", "\n", "{", "]", "\\", "é", "😀"};
  Random random(0, "rows");
  json rows;
  // Enough to cross the edges of the reader's buffer.
  for (int i = 0; i < 3000; ++i) {
    std::string text = "x";
    for (auto parts = random.between(0, 12); parts > 0; --parts)
      text += pieces[random.between(0, std::ssize(pieces))];
    rows.push_back({{"text", text}, {"label", std::to_string(i)}});
  }
  std::vector<std::string> files{rows.dump(), rows.dump(2), ""};
  for (const json& row : rows) files.back() += row.dump() + "\n\n";
  for (const char separator : {',', ';', '\t'}) {
    std::string& file = files.emplace_back(fmt::format("\ntext{0}label\n{0}\n", separator));
    for (const json& row : rows)
      file += fmt::format("\"{}\"{}{}\n", replaced(row["text"], '"', "\"\""), separator,
                          row["label"].get<std::string>());
  }
  for (const std::string& file : files) {
    for (const std::string& bytes : {"\xEF\xBB\xBF" + replaced(file, '\n', "\r\n"), as_utf16(file)})
      ASSERT_TRUE(fields_in(bytes) == rows) << file.substr(0, 60);
  }
}

TEST(Rows, ThatAreBrokenAreRefusedByLine) {
  const std::map<std::string, std::string> refusals{
      {"{\"a\": 1}\n\n{\"a\": }", "line 3: this row is not JSON"},
      {"[{\"a\": 1},\n", "before its list of rows does"},
      {"{\"a\": \"b}\n{\"a\": 1}", "line 1: a string is not closed"},
      {"[[\"text\"]]", "must be a JSON object"},
      {"{\"a\":" + std::string(1'000'000, '['), "nests more than 32 deep"},
      {"a,b\n1,2\n1,2,3", "line 3: this row has 3 fields"},
      {"a,b\n\"1,2\n", "line 2: a quote is never closed"},
      {"a,b\n1,\"2\n3,4\n5,\"6\"\n", "line 2: a quote opens a field that takes in the rows up to line 4"},
      {"a,b\ncaf\xE9,2", "line 2: this is not UTF-8"},
      {R"({"text": "cut \ud83d"})", "line 1: this row has half of an escaped emoji"},
      {R"({"text": ["a", "b"], "label": [1]})", "the column 'text' has 2 values, and 'label' has 1"},
      {std::string("\x80\x04\x95\x10\0\0\0", 7), "neither Parquet, Arrow nor an archive"},
      {"version https://git-lfs.example/spec/v1\noid sha256:0\nsize 9\n", "run git lfs pull"}};
  for (const auto& [bytes, message] : refusals)
    EXPECT_THAT([&] { rows_in(bytes); }, ThrowsMessage<BadInput>(HasSubstr(message)));
}

TEST(Rows, KeepAnEscapedEmoji) {
  EXPECT_EQ(fields_in(R"({"text": "go \u2705 \ud83d\ude80"})").at(0).at("text"), "go ✅ 🚀");
}

TEST(Rows, OfATableInOneObjectAreToldApart) {
  const json rows = json::parse(R"([{"text": "a", "label": 1}, {"text": "b", "label": null}])");
  for (const std::string& bytes : std::vector<std::string>{
           R"({"text": ["a", "b"], "label": [1, NaN]})",
           R"({"text": {"10": "b", "9": "a"}, "label": {"9": 1, "10": null}})",
           json{{"9", rows[0]}, {"10", rows[1]}}.dump(), json{{"version", "1.0"}, {"data", rows}}.dump(2)})
    EXPECT_EQ(fields_in(bytes), rows) << bytes;
}

TEST(Rows, ThatStandAloneKeepTheirLists) {
  for (const char* row :
       {R"({"input_ids": [1, 2], "labels": [1, 2]})",
        R"({"messages": [{"role": "user", "content": "a"}, {"role": "user", "content": "b"}]})",
        R"({"text": "a", "data": [{"text": "b"}]})"})
    EXPECT_EQ(fields_in(row), json::array({json::parse(row)})) << row;
}

TEST(Rows, KeepColumnsOfTheSameName) {
  EXPECT_EQ(fields_in("text,text\na,b"), json::parse(R"([{"text": "a", "text.1": "b"}])"));
}

TEST(Rows, OfPlainTextAreItsLines) {
  const json rows = json::parse(R"([{"text": "One, two."}, {"text": "\"Three"}])");
  EXPECT_EQ(fields_in("One, two.\n\n\"Three\n", "book.txt"), rows);
  EXPECT_EQ(fields_in(R"(["One, two.", "\"Three"])"), rows);
  EXPECT_EQ(fields_in("text\tlabel\na\t1", "sheet.txt"), json::parse(R"([{"text": "a", "label": "1"}])"));
}

}  // namespace
}  // namespace tunefork
