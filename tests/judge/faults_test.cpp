// Plants each fault of tests/faults in the default stack, and expects its case to catch it and name it.
#include <gmock/gmock.h>

#include <set>

#include "engine/engine.h"

namespace tunefork {
namespace {

struct Fault {
  fs::path plugin;
  Case entry;
  std::string cause;
};

std::vector<Fault> read_faults() {
  std::vector<Fault> all;
  for (const fs::path& file : std::set<fs::path>(fs::directory_iterator(TUNEFORK_TESTS "/faults"), {})) {
    if (file.extension() != ".py" || file.stem() == "patching") continue;
    const std::vector<std::string> header = words(read_file(file));  // # case: ID # cause: CAUSE
    all.push_back({file, select_cases(Profile::full, {header.at(2)}).at(0), header.at(5)});
  }
  return all;
}

// Read once, because every start of the test program asks for them once for each test's name.
const std::vector<Fault>& faults() {
  static const std::vector<Fault> all = read_faults();
  return all;
}

class Planted : public testing::TestWithParam<int> {
 protected:
  static void SetUpTestSuite() {
    std::vector<Case> cases;
    for (const Fault& fault : faults()) cases.push_back(fault.entry);
    // The faults are written for stand-in devices, whatever GPUs this machine has.
    setenv("CUDA_VISIBLE_DEVICES", "", 1);
    engine = std::make_unique<Engine>(parse_stack_argument(""), EngineSettings{}, cases);
  }
  static void TearDownTestSuite() { engine.reset(); }

  static inline std::unique_ptr<Engine> engine;
};

TEST_P(Planted, IsCaught) {
  const Fault& fault = faults()[GetParam()];
  const CaseResult result = engine->run_case(fault.entry, fault.plugin).result;
  const Verdict& verdict = result.verdict;
  EXPECT_EQ(name(verdict.outcome), "fail") << verdict.summary << "\n" << verdict.traceback;
  EXPECT_THAT(verdict.causes, testing::Contains(fault.cause)) << verdict.summary;
  EXPECT_THAT(verdict.notes,
              testing::Contains("It passes without the plugin, so the fault is the plugin's."));
  EXPECT_TRUE(fs::equivalent(verdict.plugin, fault.plugin));
}

INSTANTIATE_TEST_SUITE_P(Faults, Planted, testing::Range(0, static_cast<int>(faults().size())),
                         [](const auto& info) { return faults()[info.param].plugin.stem().string(); });

TEST(Faults, CoverEveryRequirement) {
  std::set<std::string> uncovered;
  for (const Case& entry : all_cases()) uncovered.insert(entry.requirement);
  for (const Fault& fault : faults()) uncovered.erase(fault.entry.requirement);
  EXPECT_THAT(uncovered, testing::IsEmpty());
}

}  // namespace
}  // namespace tunefork
