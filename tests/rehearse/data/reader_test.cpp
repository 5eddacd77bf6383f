// Files and folders as the stack's own `datasets` saves them.
#include "rehearse/data/reader.h"

#include <gmock/gmock.h>

#include "base/errors.h"
#include "rehearse/data/job_data.h"
#include "tests/rehearse/data/checked.h"

namespace tunefork {
namespace {

using nlohmann::json;
using testing::AllOf;
using testing::Contains;
using testing::HasSubstr;
using testing::ThrowsMessage;

class SavedData : public testing::Test {
 protected:
  static void SetUpTestSuite() {
    stack = prepare_stack(parse_stack_argument(""), false, quiet);
    const Finished saved = run_program(
        {{stack.python, "-B", TUNEFORK_TESTS "/rehearse/data/save_rows.py", folder.emplace().path()},
         {{"USE_TORCH", "0"}, {"HF_HUB_OFFLINE", "1"}, {"LD_LIBRARY_PATH", stack.base_prefix / "lib"}}});
    if (saved.status != 0) throw std::runtime_error(saved.output);
    reader.emplace(stack, quiet);
  }
  static void TearDownTestSuite() {
    reader.reset();
    folder.reset();
  }

  static void quiet(const std::string&) {}

  static std::vector<std::string> answers_in(const DataPart& part) {
    std::vector<std::string> answers;
    reader->read(part, [&](DataRow& row) {
      answers.push_back(example_of(row, {}).sequences.at(0).turns.at(1).content);
      EXPECT_EQ(row.number, std::ssize(answers));
    });
    return answers;
  }

  static DataPart file(const std::string& name) { return {name, {folder->path() / name}}; }

  static inline Stack stack;
  static inline std::optional<ScratchFolder> folder;
  static inline std::optional<DataReader> reader;
};

TEST_F(SavedData, HasTheSameRowsInEveryForm) {
  std::vector<std::string> answers(299, "café 🚀 'a' \"b\"\n\u00a0\\");
  answers.emplace_back();
  for (const char* name :
       {"rows.jsonl", "rows.csv", "rows [1].parquet", "rows.feather", "one/data-00000-of-00001.arrow",
        "rows.jsonl.gz", "rows.jsonl.bz2", "rows.csv.xz", "rows.zip", "rows.tar", "rows.tar.gz"})
    EXPECT_TRUE(answers_in(file(name)) == answers) << name;
  for (const auto& [name, split] :
       {std::pair{"saved", "train"}, {"splits", "test"}, {"mixed", "train"}, {"files", "train"}})
    EXPECT_TRUE(answers_in(reader->splits_of(folder->path() / name, "").at(split).at(0)) == answers) << name;
}

TEST_F(SavedData, ThatIsDamagedIsRefusedByName) {
  const std::map<std::string, std::string> refusals{{"cut.jsonl.gz", "cut.jsonl.gz cannot be unpacked"},
                                                    {"cut.parquet", "cut.parquet cannot be read as Parquet"},
                                                    {"cut.arrow", "cut.arrow cannot be read as Arrow"}};
  for (const auto& [name, message] : refusals)
    EXPECT_THAT([&] { answers_in(file(name)); }, ThrowsMessage<BadInput>(HasSubstr(message)));
}

TEST_F(SavedData, WithALoadingScriptIsNotRun) {
  write_file(folder->path() / "own/own.py", "raise SystemExit");
  EXPECT_THAT([] { reader->splits_of(folder->path() / "own", ""); },
              ThrowsMessage<CannotJudge>(HasSubstr("is a loading script")));
}

TEST_F(SavedData, IsCheckedInTheSplitsThatTheJobUses) {
  const auto check = [](const std::string& job, const std::string& data) {
    write_file(folder->path() / "job.yml", job);
    Launch launch = read_launch(folder->path() / "job.yml", {});
    return check_job_data({.data = data}, launch.settings, {.table = 100}, "", stack, quiet);
  };
  const DataReport named = check("datasets: [{path: splits}, {path: files}]", "");
  EXPECT_EQ(named.facts.rows, 307);
  EXPECT_THAT(said_of(named, "labels"),
              AllOf(HasSubstr("files/train.jsonl.gz has no answer: messages[1] is null"),
                    testing::Not(HasSubstr("splits"))));
  EXPECT_THAT(named.remarks, AllOf(Contains(HasSubstr("not loaded for training: the split 'test'.")),
                                   Contains(HasSubstr("not loaded for training: more.jsonl."))));

  const DataReport given = check("seed: 1", folder->path() / "splits");
  EXPECT_EQ(given.facts.rows, 7);
  EXPECT_THAT(said_of(given, "labels"), HasSubstr("splits/test has no answer"));
}

}  // namespace
}  // namespace tunefork
