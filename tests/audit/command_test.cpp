// What an audit leaves alone, and what it keeps out of its reports.
#include <gmock/gmock.h>

#include "tests/audit/audited.h"

namespace tunefork {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::Not;

fs::path default_python() {
  return prepare_stack(parse_stack_argument(""), false, [](const std::string&) {}).python;
}

TEST(Audit, HarmsNothingAndPublishesNoText) {
  const UsersFolder folder("llama");
  write_file(folder.path() / "earlier/checkpoint", "precious");
  Process server({{"env", "-C", folder.path(), default_python(), "server.py"}});
  while (!fs::exists(folder.path() / "port")) ASSERT_EQ(server.wait(10ms), std::nullopt);

  const Finished finished = folder.audit({"--", "sh", "launch.sh"});
  EXPECT_EQ(finished.status, 0) << finished.output;
  EXPECT_EQ(read_file(folder.path() / "earlier/checkpoint"), "precious");
  EXPECT_FALSE(fs::exists(folder.path() / "out"));
  EXPECT_THAT(server.output(),
              testing::AllOf(HasSubstr("GET /read"), Not(HasSubstr("POST")), Not(HasSubstr("went-on"))));

  const auto has_text = testing::ContainsRegex("w[0-9]+ w[0-9]+");
  EXPECT_THAT(finished.output, has_text);
  for (const fs::path& file : fs::recursive_directory_iterator(folder.out.path()))
    EXPECT_THAT(fs::is_regular_file(file) ? read_file(file) : "", Not(has_text)) << file;
}

TEST(AuditNightly, TakesWaiversAnotherModelAndOneStep) {
  const UsersFolder folder("falcon");
  fs::rename(folder.path() / "model", folder.path() / "elsewhere");
  write_file(folder.path() / "waivers.yml",
             "schema: 1\nwaivers:\n  - {cases: ['audit/finishes/falcon/**'], causes: "
             "[labels-on-another-device], reason: Known.}\n");
  const Finished waived =
      folder.audit(words("--model elsewhere --waivers waivers.yml --gpus 4 -- python incident_3.py"));
  EXPECT_THAT(waived.output, HasSubstr("Waived: Known."));
  EXPECT_EQ(waived.status, 125) << "a crash that is accepted still leaves all else unjudged";

  EXPECT_EQ(folder.audit(words("--model elsewhere --steps 1 --share-text -- python incident_3.py")).status,
            0);
  EXPECT_THAT(read_file(folder.out.path() / "summary.md"), testing::ContainsRegex("w[0-9]+ w[0-9]+"));
}

TEST(AuditNightly, RunsOnTheCpuIfTheVirtualGpusDoNotCompile) {
  UsersFolder folder("gpt2");
  folder.stack = default_python();
  const ScratchFolder cache;
  const Finished finished =
      folder.audit(words("-- torchrun --nproc-per-node 2 loop.py"),
                   {{"TUNEFORK_CACHE", cache.path()}, {"GCC_EXEC_PREFIX", cache.path() / "none/"}});
  EXPECT_EQ(finished.status, 0) << finished.output;
  EXPECT_THAT(finished.output, HasSubstr("The program ran on the CPU"));
}

}  // namespace
}  // namespace tunefork
