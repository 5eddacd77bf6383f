// The job's own data files, and all that is checked without a tokenizer, so that no stack is needed.
#include "rehearse/data/job_data.h"

#include <gmock/gmock.h>

#include "base/errors.h"
#include "tests/rehearse/data/checked.h"
#include "tests/rehearse/planned.h"

namespace tunefork {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;
using testing::ThrowsMessage;

class JobData : public Planned {
 protected:
  DataReport check(const std::string& job, const RehearsalInput& input = {}) {
    launch = job.empty() ? Launch{} : read_launch(file("job", job), {});
    launch.settings.folders = {folder.path()};
    return check_job_data(input, launch.settings, {.type = "llama", .table = 100}, "", {},
                          [](const std::string&) {});
  }

  DataReport check_rows(const std::string& rows, const std::string& job = "") {
    return check(job, {.data = file("rows", rows)});
  }

  const std::string sound = R"({"input_ids": [5, 6]})"
                            "\n";
  const std::string beyond = sound + R"({"input_ids": [5, 100]})";
};

TEST_F(JobData, IsFoundHoweverTheJobNamesIt) {
  file("a.jsonl", sound);
  file("my data/b.jsonl", beyond);
  file("my data/dataset_info.json",
       R"({"mine": {"file_name": "b.jsonl"}, "other": {"file_name": "../a.jsonl"}})");
  for (const char* job : {"datasets: [{path: a.jsonl}, {path: my data/b.jsonl}]",
                          "datasets: [{path: json, data_files: [a.jsonl, my data/b.jsonl]}]",
                          "datasets: [{path: json, data_files: {train: '**/*.jsonl'}}]",
                          "datasets: [{path: a.jsonl}, {path: my data, data_files: b.jsonl}]",
                          "dataset: other,mine\ndataset_dir: my data",
                          "python t.py --dataset_name json --data_files a.jsonl 'my data/b.jsonl'",
                          "python t.py --train_file 'a.jsonl,my data/b.jsonl'",
                          "python t.py --dataset a.jsonl 'my data/b.jsonl'"}) {
    const DataReport report = check(job);
    EXPECT_THAT(said_of(report, "token-ids"),
                AllOf(StartsWith("id-beyond-table: Row 2 (line 2) of "),
                      HasSubstr("my data/b.jsonl has the token id 100 at position 1")))
        << job;
    EXPECT_EQ(report.facts.rows, 3) << job;
  }
}

TEST_F(JobData, ForEvaluationIsCheckedAndNotCounted) {
  file("a.jsonl", sound);
  file("b.jsonl", beyond);
  for (const char* job : {"python t.py --train_file a.jsonl --validation_file b.jsonl",
                          "datasets: [{path: a.jsonl}]\ntest_datasets: [{path: b.jsonl}]",
                          "datasets: [{path: json, data_files: {train: a.jsonl, test: b.jsonl}}]"}) {
    const DataReport report = check(job);
    EXPECT_THAT(said_of(report, "token-ids"), HasSubstr("b.jsonl has the token id 100")) << job;
    EXPECT_EQ(report.facts.rows, 1) << job;
  }
}

TEST_F(JobData, IsReadByTheColumnsThatTheJobNames) {
  file("pairs.json", R"([{"q": "a", "a": "b"}, {"q": "a", "a": null}])");
  file("chats.json", R"([{"talk": [{"who": "me", "says": "a"}, {"who": "it", "says": ""}]}])");
  file("data/dataset_info.json", R"({
    "pairs": {"file_name": "../pairs.json", "columns": {"prompt": "q", "response": "a"}},
    "chats": {"file_name": "../chats.json", "formatting": "sharegpt", "columns": {"messages": "talk"},
              "tags": {"role_tag": "who", "content_tag": "says", "user_tag": "me", "assistant_tag": "it"}}})");
  for (const char* job :
       {"dataset: pairs", "datasets: [{path: pairs.json, type: {field_instruction: q, field_output: a}}]"})
    EXPECT_THAT(said_of(check(job), "labels"),
                StartsWith("empty-answer: Row 2 (line 1) has no answer: a is null."))
        << job;
  for (const char* job : {"dataset: chats",
                          "datasets: [{path: chats.json, field_messages: talk, roles: {assistant: [it]},"
                          " message_property_mappings: {role: who, content: says}}]"})
    EXPECT_THAT(said_of(check(job), "labels"), HasSubstr("has no answer: talk[1] is empty.")) << job;
}

TEST_F(JobData, ThatIsNotHereIsNotTested) {
  file("a.jsonl", sound);
  const DataReport report = check("datasets: [{path: a.jsonl}, {path: someone/chats}]");
  EXPECT_THAT(settings_that_are(Standing::tested), testing::ElementsAre("datasets.0.path"));
  EXPECT_THAT(settings_that_are(Standing::not_tested), Contains("datasets.1.path"));
  EXPECT_EQ(report.facts.rows, std::nullopt);

  file("b.jsonl", beyond);
  EXPECT_EQ(said_of(check_rows(sound, "train_file: b.jsonl"), "token-ids"), "pass");
  EXPECT_THAT(settings_that_are(Standing::not_tested), Contains("train_file"));
}

TEST_F(JobData, ThatCannotBeReadLeavesNoPass) {
  file("a.jsonl", sound);
  file("cut.jsonl", sound + R"({"input_ids": [5)");
  const std::string job = "train_file: a.jsonl\nvalidation_file: cut.jsonl";
  const DataReport report = check(job);
  for (const char* scenario : {"token-ids", "labels"})
    EXPECT_EQ(said_of(report, scenario),
              "error: This could not be checked: cut.jsonl could not be read to its end.");
  EXPECT_THAT(settings_that_are(Standing::blocking), Contains("validation_file"));

  EXPECT_EQ(said_of(check(job, {.ignored = {"validation_file"}}), "labels"), "pass");
  EXPECT_THAT(settings_that_are(Standing::not_tested), Contains("validation_file"));

  EXPECT_THAT([&] { check("train_file: cut.jsonl"); },
              ThrowsMessage<BadInput>(HasSubstr("cut.jsonl, line 2")));
  file("data/dataset_info.json", R"({"mine": )");
  check("dataset: mine");
  EXPECT_THAT(settings_that_are(Standing::blocking), Contains("dataset"));
}

TEST_F(JobData, WithoutTheJobsTextFieldDoesNotTestIt) {
  check_rows("body\na", "dataset_text_field: body");
  EXPECT_THAT(settings_that_are(Standing::tested), Contains("dataset_text_field"));
  EXPECT_THAT(check_rows("text\na", "dataset_text_field: body").remarks,
              Contains(HasSubstr("the job reads the field 'body', which is missing")));
  EXPECT_THAT(settings_that_are(Standing::not_tested), Contains("dataset_text_field"));
}

TEST_F(JobData, OfTextsPassesNothingWithoutATokenizer) {
  const DataReport report = check_rows(R"({"prompt": "a", "completion": "b"})", "max_length: 8");
  for (const char* scenario : {"token-ids", "special-tokens", "labels"})
    EXPECT_THAT(said_of(report, scenario),
                StartsWith("error: This could not be checked: it needs the tokenizer"));
  EXPECT_THAT(settings_that_are(Standing::not_tested), Contains("max_length"));
}

TEST_F(JobData, FailsOnAnAnswerThatSaysNothing) {
  const std::map<std::string, std::string> rows{
      {R"({"prompt": "a", "completion": null})", "completion is null"},
      {R"({"instruction": "a", "output": " \n"})", "output is empty"},
      {R"({"prompt": "a", "completion": "\u3000\u200b"})", "completion is empty"},
      {R"({"messages": [{"role": "assistant", "content": "", "tool_calls": "[]"}]})", "messages[0] is empty"},
      {R"({"messages": [{"role": "assistant", "tool_calls": [{}, {"type": "function"}]}]})",
       "messages[0] is missing"},
      {R"({"prompt": "a"})", "answer is missing"},
      {R"({"instruction": "a", "output": "b", "history": [["q", ""]]})", "history[0][1] is empty"},
      {R"({"prompt": "a", "chosen": "b", "rejected": null})", "rejected is null"},
      {R"({"prompt": "a", "chosen": [], "rejected": "b"})", "chosen is empty"},
      {R"({"messages": [{"role": "assistant", "content": null, "tool_calls": []}]})", "messages[0] is null"},
      {R"({"conversations": [{"from": "gpt", "value": "a"}, {"from": "gpt"}]})",
       "conversations[1] is missing"}};
  const std::string calls =
      R"({"messages": [{"role": "assistant", "content": null, "tool_calls": [{"name": "f"}]}]})";
  for (const auto& [row, lack] : rows)
    EXPECT_THAT(said_of(check_rows(fmt::format("{}\n{}", calls, row)), "labels"),
                StartsWith("empty-answer: Row 2 (line 2) has no answer: " + lack + "."));
}

TEST_F(JobData, MayWithholdAnswersOnlyForEvaluation) {
  file("a.jsonl", sound);
  file("blank.csv", "prompt,completion\na,\nb,");
  file("classes.jsonl", R"({"input_ids": [5], "label": 1})");
  file("hidden.jsonl", R"({"input_ids": [5], "label": -1})");
  EXPECT_THAT(said_of(check("train_file: blank.csv"), "labels"), StartsWith("empty-answer"));
  EXPECT_THAT(said_of(check("train_file: a.jsonl\ntest_file: blank.csv"), "labels"),
              Not(HasSubstr("empty-answer")));
  EXPECT_THAT(settings_that_are(Standing::not_tested), Contains(StartsWith("the answers of")));
  EXPECT_THAT(said_of(check("train_file: hidden.jsonl\nnum_labels: 2"), "classes"),
              StartsWith("class-out-of-range"));
  EXPECT_EQ(said_of(check("train_file: classes.jsonl\ntest_file: hidden.jsonl\nnum_labels: 2"), "classes"),
            "pass");

  check_rows(R"({"prompt": "a", "reply": "b"})");
  EXPECT_THAT(settings_that_are(Standing::blocking), Contains(StartsWith("the answers of")));
}

TEST_F(JobData, IsCutWhereTheJobCutsIt) {
  const std::string rows = sound + R"({"input_ids": [5, 6, 7, 8], "labels": [-100, -100, -100, 8]})"
                                   "\n"
                                   R"({"input_ids": [5, 6, 7, 8], "completion_mask": [0, 1, 0, 0]})";
  const DataReport report = check_rows(rows, "max_seq_length: 3");
  EXPECT_EQ(said_of(report, "labels"),
            "row-without-labels: Row 2 (line 2) has its first label at position 3, and is cut at 3 tokens.");
  EXPECT_THAT(report.remarks,
              Contains(StartsWith("2 of 3 rows are truncated at the maximum length of 3 tokens.")));
  EXPECT_EQ(said_of(check_rows(rows, "max_length: 3\ntruncation_mode: keep_end"), "labels"),
            "row-without-labels: Row 3 (line 3) has no label in the last 3 tokens, which are kept.");
  EXPECT_EQ(said_of(check_rows(rows, "max_length: 4"), "labels"), "pass");
  EXPECT_EQ(said_of(check_rows(rows, "max_length: 3\npacking: true\npacking_strategy: wrapped"), "labels"),
            "pass");
}

TEST_F(JobData, FailsOnAnAnswerInAnotherFieldThanTheRest) {
  const std::string rows =
      R"({"prompt": "a", "response": "b"} {"prompt": "a", "response": "b", "completion": "b"})";
  EXPECT_THAT(said_of(check_rows(rows), "labels"), Not(HasSubstr("empty-answer")));
  EXPECT_THAT(said_of(check_rows(rows + R"({"prompt": "a", "output": "b"})"), "labels"),
              StartsWith("empty-answer: Row 3 (line 1) has its answer in output. Other rows have response"));
}

TEST_F(JobData, OfLlamaFactoryHasOnlyTheNamesThatItsIndexGives) {
  file("data/roles.json",
       R"([{"messages": [{"role": "user", "content": "a"}, {"role": "assistant", "content": "b"}]}])");
  file("data/from.json",
       R"([{"conversations": [{"from": "human", "value": "a"}, {"from": "gpt", "value": "b"}]},
                             {"conversations": [{"from": "user", "value": "a"}, {"from": "gpt", "value": "b"}]}])");
  file("data/dataset_info.json", R"({
    "untagged": {"file_name": "roles.json", "formatting": "sharegpt", "columns": {"messages": "messages"}},
    "unnamed": {"file_name": "roles.json", "formatting": "sharegpt"},
    "plain": {"file_name": "roles.json"},
    "from": {"file_name": "from.json", "formatting": "sharegpt"}})");
  for (const auto& [entry, reason] :
       std::map<std::string, std::string>{{"untagged", "messages[0] has no 'from'"},
                                          {"unnamed", "the field 'conversations'"},
                                          {"plain", "lacks \"formatting\""}}) {
    check("dataset: " + entry);
    EXPECT_EQ(setting("dataset").standing, Standing::blocking);
    EXPECT_THAT(setting("dataset").reason, HasSubstr(reason));
  }
  EXPECT_THAT(said_of(check("dataset: from"), "labels"),
              StartsWith("row-without-labels: Row 2 (line 2) is skipped by LLaMA-Factory: the role 'user'"));
}

}  // namespace
}  // namespace tunefork
