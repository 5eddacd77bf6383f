// Old releases give the outcomes and causes that tests/judge/known_answers.yml records.
#include <fmt/ranges.h>
#include <gtest/gtest.h>
#include <yaml-cpp/yaml.h>

#include "tests/command.h"

namespace tunefork {
namespace {

YAML::Node releases() { return YAML::LoadFile(TUNEFORK_TESTS "/judge/known_answers.yml"); }

class KnownAnswers : public testing::TestWithParam<int> {};

TEST_P(KnownAnswers, AreReproduced) {
  const YAML::Node release = releases()[GetParam()];
  const auto expected = release["cases"].as<std::map<std::string, std::string>>();
  std::vector<std::string> options{"--stack", release["pins"].Scalar(), "--devices",
                                   release["devices"].Scalar()};
  for (const auto& [id, answer] : expected) options.insert(options.end(), {"--case", id});
  const CommandRun run(options);
  ASSERT_EQ(run.stack().cases.size(), expected.size()) << run.finished.output;
  for (const CaseResult& result : run.stack().cases) {
    std::vector<std::string> answer = result.verdict.causes;
    answer.insert(answer.begin(), name(result.verdict.outcome));
    EXPECT_EQ(fmt::to_string(fmt::join(answer, " ")), expected.at(result.id))
        << result.id << ": " << result.verdict.summary;
  }
}

INSTANTIATE_TEST_SUITE_P(Releases, KnownAnswers, testing::Range(0, static_cast<int>(releases().size())),
                         [](const auto& info) { return releases()[info.param]["name"].Scalar(); });

}  // namespace
}  // namespace tunefork
