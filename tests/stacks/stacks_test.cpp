#include <gmock/gmock.h>

#include <atomic>
#include <future>
#include <thread>

#include "base/errors.h"
#include "base/places.h"
#include "base/process.h"
#include "stacks/requirements.h"
#include "stacks/stack.h"

namespace tunefork {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(Pins, AreSplitAsPeopleWriteThem) {
  EXPECT_THAT(parse_stack_argument("torch == 2.5.1, peft>=0.10, <0.16  deepspeed").pins,
              ElementsAre("torch==2.5.1", "peft>=0.10,<0.16", "deepspeed"));
  EXPECT_EQ(package_of("Huggingface_Hub[cli]==1.0"), "huggingface-hub");
}

TEST(Pins, ThatAreNoneAreRefused) {
  const std::map<std::string, std::string> refusals{{"torch=2.5", "not a pin"},
                                                    {"torch==", "not a pin"},
                                                    {"--index-url=x", "not a pin"},
                                                    {"transformers 4.45.2 peft==0.1", "not a pin"},
                                                    {"requirements.txt torch==2.5.1", "one file or pins"},
                                                    {"peft==0.1 PEFT==0.2", "pinned twice"},
                                                    {"requirments.txt", "no file or folder"}};
  for (const auto& [pins, message] : refusals)
    EXPECT_THAT([&] { parse_stack_argument(pins); }, ThrowsMessage<BadInput>(HasSubstr(message)));
}

class Cache : public testing::Test {
 protected:
  void SetUp() override { setenv("TUNEFORK_CACHE", folder_.path().c_str(), 1); }
  void TearDown() override { setenv("TUNEFORK_CACHE", before_.c_str(), 1); }

 private:
  std::string before_ = variable("TUNEFORK_CACHE");
  ScratchFolder folder_;
};

TEST_F(Cache, MakesAFolderOnceForRunsThatAskAtOnce) {
  std::atomic<int> made = 0;
  const auto ask = [&] {
    return read_file(cached_folder("things", "key",
                                   [&](const fs::path& folder) {
                                     ++made;
                                     std::this_thread::sleep_for(std::chrono::milliseconds(100));
                                     write_file(folder / "file", "whole");
                                   }) /
                     "file");
  };
  auto other = std::async(std::launch::async, ask);
  EXPECT_EQ(ask(), "whole");
  EXPECT_EQ(other.get(), "whole");
  EXPECT_EQ(made, 1);
}

TEST_F(Cache, NeverHandsOutAFolderThatWasLeftHalfMade) {
  const auto killed_halfway = [](const fs::path& folder) {
    write_file(folder / "half", "");
    _exit(9);
  };
  EXPECT_EXIT(cached_folder("things", "key", killed_halfway), testing::ExitedWithCode(9), "");
  const fs::path folder =
      cached_folder("things", "key", [](const fs::path& place) { write_file(place / "whole", ""); });
  EXPECT_FALSE(fs::exists(folder / "half"));
  EXPECT_TRUE(fs::exists(folder / "whole"));
}

}  // namespace
}  // namespace tunefork
