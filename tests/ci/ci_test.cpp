// What ci/ offers to other projects, on stored results.
#include <gmock/gmock.h>

#include "tests/command.h"

namespace tunefork {
namespace {

using testing::HasSubstr;

const std::string ci = TUNEFORK_TESTS "/../ci/";

std::string results_with(Outcome outcome) {
  const CaseResult result{.id = "loss/first-label/llama-2-7b/full/single",
                          .verdict = {outcome, "", {"rank-mean"}},
                          .devices = "cpu"};
  return to_json_text(Results{.stacks = {{.name = "stack", .cases = {result}}}});
}

TEST(OtherProjects, GetAGateInTheirCtest) {
  const ScratchFolder folder;
  const fs::path source = folder.path() / "their source";
  write_file(source / "good.json", results_with(Outcome::pass));
  write_file(source / "bad.json", results_with(Outcome::fail));
  write_file(
      source / "CMakeLists.txt",
      "cmake_minimum_required(VERSION 3.18)\nproject(theirs NONE)\nenable_testing()\ninclude(\"" + ci +
          "TuneforkGate.cmake\")\n"
          "tunefork_add_gate(NAME upgrade BASELINE bad.json CANDIDATE good.json CASES loss/** DEVICES cpu)\n"
          "tunefork_add_gate(NAME downgrade BASELINE good.json CANDIDATE bad.json)\n");
  const fs::path tools = fs::path(TUNEFORK_CMAKE).parent_path();
  const fs::path build = folder.path() / "their build";
  const Finished configured =
      run_program({{TUNEFORK_CMAKE, "-S", source, "-B", build, "-DCMAKE_MAKE_PROGRAM=true",
                    "-DTUNEFORK_COMMAND=" + own_program("tunefork").string()}});
  ASSERT_EQ(configured.status, 0) << configured.output;
  EXPECT_EQ(run_program({{tools / "ctest", "--test-dir", build, "--no-tests=error", "-R", "upgrade"}}).status,
            0);
  EXPECT_NE(run_program({{tools / "ctest", "--test-dir", build, "-R", "downgrade"}}).status, 0);
  EXPECT_THAT(read_file(build / "downgrade/summary.md"), HasSubstr("1 regression"));
}

TEST(OtherProjects, GateAChangeWithTheWaiversOfItsBase) {
  const ScratchFolder folder;
  const auto shell = [&](const std::string& command) {
    return run_program(
        {{"bash", "-c", "cd \"$0\" && " + command, folder.path() / "repository", ci + "gate-change"},
         {{"TUNEFORK", own_program("tunefork")}, {"TUNEFORK_CACHE", folder.path() / "cache"}}});
  };
  const auto commit = [&] {
    return shell("git add . && git -c user.name=t -c user.email=t@example.invalid commit -qm t").status;
  };
  write_file(folder.path() / "repository/pins.json", results_with(Outcome::pass));
  write_file(folder.path() / "repository/waivers.yml", "waivers: []");
  ASSERT_EQ(shell("git init -q").status + commit(), 0);
  write_file(folder.path() / "repository/waivers.yml",
             "waivers: [{cases: '**', causes: rank-mean, reason: Agreed.}]");
  ASSERT_EQ(commit(), 0);
  write_file(folder.path() / "repository/pins.json", results_with(Outcome::fail));
  EXPECT_EQ(shell("\"$1\" HEAD~ pins.json waivers.yml").status, 1);
  EXPECT_EQ(shell("\"$1\" HEAD pins.json waivers.yml").status, 0);
  EXPECT_EQ(shell("\"$1\" HEAD pins.json ''").status, 1);
  EXPECT_THAT(shell("\"$1\" nowhere pins.json ''").output, HasSubstr("no commit 'nowhere'"));
}

}  // namespace
}  // namespace tunefork
