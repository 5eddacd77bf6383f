#include "rehearse/data/example.h"

#include <gmock/gmock.h>

#include "base/errors.h"
#include "tests/rehearse/data/checked.h"

namespace tunefork {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::ThrowsMessage;

Example first_example(const std::string& bytes, const FieldMapping& mapping = {}) {
  return example_of(rows_in(bytes).at(0), mapping);
}

// "user:a *assistant:b", with a star for what is trained on, and a bar between sequences.
std::string turns_of(const Example& example) {
  std::vector<std::string> words;
  for (const TurnSequence& sequence : example.sequences) {
    if (!words.empty()) words.emplace_back("|");
    for (const Turn& turn : sequence.turns)
      words.push_back(fmt::format("{}{}:{}", turn.answer ? "*" : "", turn.role, turn.content));
  }
  return fmt::to_string(fmt::join(words, " "));
}

TEST(Examples, AreKnownByTheirFieldsInAnyLetterCase) {
  const std::vector<std::tuple<std::string, Kind, std::string>> rows{
      {"Text \nhello", Kind::text, "*assistant:hello"},
      {"TEXT;Label\nhello;1", Kind::labelled, "*assistant:hello"},
      {"sep=;\nPrompt;Completion\na,b;c", Kind::completion, "user:a,b *assistant:c"},
      {R"({"instruction": "a", "input": null, "output": "b"})", Kind::completion, "user:a *assistant:b"},
      {R"({"instruction": "a", "output": "b", "system": "s", "history": [["q", "r"]]})", Kind::completion,
       "system:s user:q *assistant:r user:a *assistant:b"},
      {R"({"instruction": "a", "context": "c", "response": "b"})", Kind::completion,
       "user:a\nc *assistant:b"},
      {R"({"prompt": "a", "completion": "b", "chosen": "yes"})", Kind::completion, "user:a *assistant:b"},
      {R"({"messages": [{"role": "user", "content": [{"type": "text", "text": "a"}]}]})", Kind::chat,
       "user:a"},
      {R"({"conversations": [{"from": "gpt", "value": "a"}]})", Kind::chat, "*assistant:a"},
      {"input_ids\n\"[1, 2]\"", Kind::token_ids, ""}};
  for (const auto& [bytes, kind, turns] : rows) {
    EXPECT_EQ(first_example(bytes).kind, kind) << bytes;
    EXPECT_EQ(turns_of(first_example(bytes)), turns) << bytes;
  }
  EXPECT_THAT([] { first_example("Report,\ntext,label\na,1"); },
              ThrowsMessage<BadInput>(HasSubstr("no title above it")));
  EXPECT_THAT([] { first_example("\n{\"body\": \"a\"}"); },
              ThrowsMessage<BadInput>(HasSubstr("row 1 (line 2): it has the fields body")));
}

TEST(Examples, OfPreferencesHaveASequenceForEachAnswer) {
  const std::string question = R"({"role": "user", "content": "q"})";
  const std::string good = R"({"role": "assistant", "content": "a"})";
  const std::string bad = R"({"role": "assistant", "content": "b"})";
  for (const std::string& row : std::vector<std::string>{
           R"({"prompt": "q", "chosen": "a", "rejected": "b"})", "question,chosen,rejected\nq,a,b",
           R"({"query": "q", "response": "a", "rejected_response": "b"})",
           fmt::format(R"({{"prompt": [{}], "chosen": [{}], "rejected": [{}]}})", question, good, bad),
           fmt::format(R"({{"chosen": [{0}, {1}], "rejected": [{0}, {2}]}})", question, good, bad),
           fmt::format(R"({{"conversations": [{}], "chosen": {}, "rejected": {}}})", question, good, bad),
           fmt::format(R"({{"messages": [{}, {}], "rejected_response": "b"}})", question, good)}) {
    EXPECT_EQ(first_example(row).kind, Kind::preference) << row;
    EXPECT_EQ(turns_of(first_example(row)), "user:q *assistant:a | user:q *assistant:b") << row;
  }
  EXPECT_EQ(turns_of(first_example(R"({"chosen": "It is blue", "rejected": "It is black"})")),
            "user:It is *assistant: blue | user:It is *assistant: black");
  EXPECT_EQ(first_example(R"({"prompt": "q", "completion": "a", "label": false})").kind, Kind::preference);
}

TEST(Examples, ThatToCsvPrintedAreChats) {
  const std::string question = "{'content': 'café?', 'role': 'user'}";
  const std::string answer = "{'content': 'yes', 'role': 'assistant'}";
  const Example chat = first_example(fmt::format("messages\n\"[{}\n {}]\"", question, answer));
  EXPECT_EQ(turns_of(chat), "user:café? *assistant:yes");
  EXPECT_THAT(chat.remarks, ElementsAre(HasSubstr("a job that loads it gets a string")));
  EXPECT_EQ(turns_of(first_example(fmt::format("prompt,completion\n\"[{}]\",\"[{}]\"", question, answer))),
            turns_of(chat));
  const std::string as_json = R"("['{""role"":""assistant"",""content"":""yes""}']")";
  EXPECT_EQ(turns_of(first_example("messages\n" + as_json)), "*assistant:yes");
  EXPECT_EQ(turns_of(first_example("prompt,completion\na," + as_json)), "user:a *assistant:yes");
  EXPECT_EQ(first_example("input_ids\n[ 5 17]").ids, (Tokens{5, 17}));
  EXPECT_THAT(
      [] { first_example("messages\n[{'role': 'us"); },
      ThrowsMessage<BadInput>(HasSubstr("messages is neither a list of messages nor the text of one")));
}

TEST(Examples, KeepAnAnswerThatOnlyLooksLikeAList) {
  EXPECT_EQ(turns_of(first_example("prompt,completion\na,[{'value': 3}]")),
            "user:a *assistant:[{'value': 3}]");
  EXPECT_EQ(turns_of(first_example(R"({"prompt": "a", "completion": "[{'role': 'chef'}]"})")),
            "user:a *assistant:[{'role': 'chef'}]");
}

TEST(Examples, FollowTheNamesThatTheJobGives) {
  EXPECT_EQ(turns_of(first_example(R"({"body": "a", "text": "b"})", {{{Column::text, "body"}}})),
            "*assistant:a");
  const FieldMapping own{.columns = {{Column::messages, "dialog"}},
                         .role_key = "who",
                         .content_key = "says",
                         .roles = {{"agent", "assistant"}}};
  EXPECT_EQ(turns_of(first_example(R"([{"dialog": [{"who": "Agent", "says": "a"}]}])", own)), "*assistant:a");
  EXPECT_THAT(
      [&] { first_example(R"({"talk": 1})", own); },
      ThrowsMessage<BadInput>(HasSubstr("the job reads the field 'dialog', and the row has only talk")));
}

TEST(Examples, NameTheFieldsThatAreLeftOut) {
  EXPECT_THAT(first_example(R"({"text": "a", "image": {"bytes": {"$bytes": 9}}})").left_out,
              ElementsAre("image (bytes, not text)"));
  EXPECT_THAT(first_example(R"({"input_ids": [1], "text": "a"})").left_out,
              ElementsAre("text (the rows are tokenized already)"));
  EXPECT_THAT(first_example(R"({"text": "a", "url": "b"})", {.kept = {"text"}}).left_out,
              ElementsAre("url (the job drops it)"));
}

TEST(Examples, RemarkOnWhatAJobMayStumbleOver) {
  const std::map<std::string, std::string> remarks{
      {R"({"prompt": null, "completion": "a"})", "prompt is null"},
      {R"({"text": null, "label": 1})", "text is null"},
      {R"({"messages": [{"role": "user", "content": null}]})", "messages[...] is null"},
      {R"({"messages": [{"role": "asistant", "content": "a"}]})", "the unusual role 'asistant'"},
      {"prompt,completion\na,None",
       "completion is 'None', which `datasets` and pandas read from CSV as null"},
      {R"({"text": ["a", "b"], "source": "c"})", "text is a list of texts"},
      {R"([{"role": "user", "content": "a"}])", "it is one message"}};
  for (const auto& [bytes, remark] : remarks)
    EXPECT_THAT(first_example(bytes).remarks, ElementsAre(HasSubstr(remark))) << bytes;
  EXPECT_THAT(first_example(R"({"instruction": "a", "input": null, "output": "None"})").remarks, IsEmpty());
}

}  // namespace
}  // namespace tunefork
