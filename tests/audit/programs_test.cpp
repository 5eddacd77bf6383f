// Each program of programs.yml gets the verdict that is listed there.
#include <gmock/gmock.h>
#include <yaml-cpp/yaml.h>

#include "tests/audit/audited.h"

namespace tunefork {
namespace {

YAML::Node programs() { return YAML::LoadFile(TUNEFORK_TESTS "/audit/programs.yml")["programs"]; }

std::vector<std::string> names_of(bool quick) {
  std::vector<std::string> names;
  for (const auto& entry : programs()) {
    if (entry.second["quick"].as<bool>(false) == quick) names.push_back(entry.first.Scalar());
  }
  return names;
}

// In the file that is run, and in the one that makes its rows.
void edit(const UsersFolder& folder, const std::string& program, const std::string& from,
          const std::string& to) {
  for (const std::string& file : {program, std::string("rows.py")}) {
    std::string text = read_file(folder.path() / file);
    if (const std::size_t place = text.find(from); place != std::string::npos)
      return write_file(folder.path() / file, text.replace(place, from.size(), to));
  }
  ADD_FAILURE() << "there is no '" << from << "' to replace";
}

class Program : public testing::TestWithParam<std::string> {};

TEST_P(Program, GetsItsVerdict) {
  const YAML::Node program = programs()[GetParam()];
  UsersFolder folder(program["model"].Scalar());
  folder.stack = program["stack"].as<std::string>(folder.stack);
  const std::vector<std::string> arguments = words(program["run"].Scalar());
  for (const auto& entry : program["edits"])
    edit(folder, arguments.back(), entry.first.Scalar(), entry.second.Scalar());

  const Finished finished = folder.audit(arguments);
  const auto expected = program["causes"].as<std::vector<std::string>>(std::vector<std::string>{});
  std::set<std::string> causes;
  const Results results = read_results(folder.out.path());
  for (const CaseResult& result : results.stacks.at(0).cases)
    causes.insert(result.verdict.causes.begin(), result.verdict.causes.end());
  EXPECT_THAT(causes, testing::UnorderedElementsAreArray(expected));
  EXPECT_EQ(finished.status, program["status"].as<int>(expected.empty() ? 0 : 1));
  EXPECT_NE(finished.output.find(program["says"].as<std::string>("")), std::string::npos);
  if (HasFailure()) std::puts(finished.output.c_str());
}

std::string as_test_name(const testing::TestParamInfo<std::string>& info) {
  std::string name = info.param;
  std::ranges::replace(name, '-', '_');
  return name;
}

INSTANTIATE_TEST_SUITE_P(AuditQuick, Program, testing::ValuesIn(names_of(true)), as_test_name);
INSTANTIATE_TEST_SUITE_P(AuditNightly, Program, testing::ValuesIn(names_of(false)), as_test_name);

}  // namespace
}  // namespace tunefork
