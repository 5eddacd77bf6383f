// A confined command changes no file and leaves no process.
#include "audit/confinement.h"

#include <gmock/gmock.h>

#include "tests/command.h"

namespace tunefork::audit {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

TEST(Confinement, KeepsEveryWriteFromTheUsersFiles) {
  const ScratchFolder files;
  const ScratchFolder writable;
  write_file(files.path() / "out/kept", "before");
  const char* script =
      R"(rm -r "$1/out" && mkdir "$1/out" && echo new > "$1/out/new" && ls "$1/out" && echo x > "$2/record")";
  Confined command({{"sh", "-c", script, "sh", files.path(), writable.path()}}, writable.path(), false);
  EXPECT_EQ(command.wait(60s), 0);
  EXPECT_EQ(command.output(), "new\n");
  EXPECT_EQ(read_file(files.path() / "out/kept"), "before");
  EXPECT_FALSE(fs::exists(files.path() / "out/new"));
  EXPECT_TRUE(fs::exists(writable.path() / "record"));
}

TEST(Confinement, EndsEvenAProcessThatHasLeftItsSession) {
  for (const bool unconfined : {false, true}) {
    const ScratchFolder folder;
    const fs::path lock = folder.path() / "lock";
    const auto is_held = [&] { return run_program({{"flock", "--nonblock", lock, "true"}}).status != 0; };
    {
      Confined command({{"sh", "-c", R"(setsid flock "$1" sleep 600 &)", "sh", lock}}, folder.path(),
                       unconfined);
      while (!is_held()) ASSERT_EQ(command.wait(10ms), std::nullopt) << command.output();
    }
    EXPECT_FALSE(is_held()) << unconfined;
  }
}

TEST(Confinement, IsRefusedWhereTheMachineAllowsNone) {
  const ScratchFolder folder;
  const fs::path mark = folder.path() / "ran";
  const auto audit_with = [&](const char* option) {
    return run_program(
        {{"unshare", "--map-root-user", "sh", "-c",
          R"(echo 0 > /proc/sys/user/max_pid_namespaces && exec "$@")", "sh", own_program("tunefork"),
          "audit", "--out", folder.path() / "report", option, "--", "touch", mark}});
  };
  const Finished refused = audit_with("--steps=1");
  EXPECT_EQ(refused.status, 125);
  EXPECT_THAT(refused.output, HasSubstr("--unconfined"));
  EXPECT_FALSE(fs::exists(mark));
  EXPECT_THAT(audit_with("--unconfined").output, HasSubstr("before it had loaded a model"));
  EXPECT_TRUE(fs::exists(mark));
}

TEST(AuditCommand, NamesWhatIsWrongWithItsInput) {
  const ScratchFolder out;
  for (const auto& [arguments, status, says] : std::vector<std::tuple<std::string, int, const char*>>{
           {"", 2, "needs the command"},
           {"--steps 0 -- true", 2, "--steps takes"},
           {"--model ./absent -- true", 2, "neither a folder"},
           {"--corrupt-copies 0:3 -- true", 2, "--gpus 4"},
           {"-- no-such-program", 125, "there is no program"},
           {"--timeout 1 -- sleep 600", 125, "at the time-out"}}) {
    std::vector<std::string> all = words(arguments);
    all.insert(all.begin(), {"audit", "--out", out.path()});
    const Finished finished = tunefork_command(all);
    EXPECT_EQ(finished.status, status) << arguments;
    EXPECT_THAT(finished.output, HasSubstr(says));
  }
}

}  // namespace
}  // namespace tunefork::audit
