// The command where the disk, the cache or the registry lets it down.
#include <gmock/gmock.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <csignal>

#include "base/standalone/channel.h"
#include "tests/command.h"
#include "tests/processes.h"

namespace tunefork {
namespace {

using testing::HasSubstr;

// Runs shell scripts that may mount file systems, which nobody else sees.
class Mounts : public testing::Test {
 protected:
  void SetUp() override {
    if (shell("mount -t tmpfs none \"$here\"").status != 0)
      GTEST_SKIP() << "This machine allows no mount namespace.";
    ASSERT_EQ(shell("run --out \"$here/first\"").status, 0);  // installs the stack
  }

  Finished shell(const std::string& script) const {
    const std::string run =
        R"(run() { "$tunefork" run --devices cpu --case 'fabric/*@native/-/-/ddp2' "$@"; }; )";
    return run_program(
        {{"unshare", "--map-root-user", "--mount", "sh", "-c", run + script},
         {{"tunefork", own_program("tunefork")}, {"here", folder.path()}, {"cache", cache_folder()}}});
  }

  ScratchFolder folder;
};

TEST_F(Mounts, AFullDiskIsNoPassAndLosesNoVerdict) {
  const Finished full = shell(R"(mount -t tmpfs -o size=4k none "$here" && run --out "$here")");
  EXPECT_EQ(full.status, 125);
  EXPECT_THAT(full.output, HasSubstr("No space left on device"));

  // It fills up once the run has begun.
  const Finished filling = shell(R"(mount -t tmpfs -o size=1m none "$here" || exit
    (until [ -e "$here/badge.json" ]; do sleep 0.01; done; while :; do cat /dev/zero >>"$here/zeros"; sleep 0.01; done) 2>/dev/null &
    run --out "$here"; status=$?; kill $!; rm "$here/zeros"; "$tunefork" report "$here" --out "$here/again" | tail -n 2; exit $status)");
  EXPECT_EQ(filling.status, 125) << filling.output;
  EXPECT_THAT(filling.output, HasSubstr("6 passed"));
  EXPECT_THAT(filling.output, HasSubstr("The reports are not whole"));
  EXPECT_THAT(filling.output, testing::ContainsRegex("incomplete.\nReport: .*/again"));
}

TEST_F(Mounts, AReadOnlyOutputIsRefusedAndAReadOnlyCacheServesWhatItHas) {
  const Finished output = shell(R"(mount -t tmpfs -o ro none "$here" && run --out "$here")");
  EXPECT_EQ(output.status, 2);
  EXPECT_THAT(output.output, HasSubstr("Read-only file system"));

  const std::string read_only =
      R"(mount --bind -o ro "$cache" "$cache" && TMPDIR=$here run --out "$here/out" )";
  const Finished held = shell(read_only + "--case accumulation/equal-rows/llama-2-7b/full/single");
  EXPECT_EQ(held.status, 0) << held.output;
  const Finished lacking = shell(read_only + "--stack transformers==4.41.1");
  EXPECT_EQ(lacking.status, 125);
  EXPECT_THAT(lacking.output, HasSubstr("cannot write to the cache"));
}

// A registry on this machine that takes connections and never answers.
class SilentRegistry : public testing::Test {
 protected:
  void SetUp() override {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    socklen_t size = sizeof address;
    ASSERT_EQ(bind(listener.get(), generic, size), 0);
    ASSERT_EQ(listen(listener.get(), 64), 0);
    ASSERT_EQ(getsockname(listener.get(), generic, &size), 0);
    const std::string url = "http://127.0.0.1:" + std::to_string(ntohs(address.sin_port)) + "/simple";
    command.environment = {{"UV_DEFAULT_INDEX", url},
                           {"NO_PROXY", "127.0.0.1"},
                           {"UV_HTTP_RETRIES", "0"},
                           {"TUNEFORK_CACHE", folder.path() / "cache é"},
                           {mark_variable, folder.path()}};
  }

  Descriptor listener{socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  ScratchFolder folder;
  Command command{{own_program("tunefork"), "run", "--stack", "transformers>=4.46", "--out", folder.path()}};
};

TEST_F(SilentRegistry, CannotBeJudgedAndIsNamed) {
  command.environment["UV_HTTP_TIMEOUT"] = "1";
  const Finished run = run_program(command);
  EXPECT_EQ(run.status, 125);
  EXPECT_THAT(run.output, HasSubstr("timed out"));
}

TEST_F(SilentRegistry, KeepsNoInstallerAliveAfterASignal) {
  command.environment["UV_HTTP_TIMEOUT"] = "600";
  for (const int signal : {SIGTERM, SIGKILL}) {
    Process run(command);
    ASSERT_TRUE(readable(listener.get(), 60'000)) << run.output();
    const Descriptor connection(accept(listener.get(), nullptr, nullptr));
    for (const auto& [id, name] : processes_marked(folder.path())) {
      if (name == "tunefork") kill(id, signal);
    }
    EXPECT_EQ(run.wait(std::chrono::seconds(60)), signal == SIGTERM ? 125 : 128 + SIGKILL);
    EXPECT_THAT(left_behind(folder.path()), testing::IsEmpty());
  }
}

}  // namespace
}  // namespace tunefork
