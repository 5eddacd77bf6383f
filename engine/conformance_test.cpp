// The suites as GoogleTest runs them. TUNEFORK_STACK, TUNEFORK_DEVICES, TUNEFORK_PROFILE and TUNEFORK_WAIVERS
// stand for the command's options.
#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include "engine/engine.h"
#include "judge/causes/causes.h"
#include "reports/defects.h"
#include "reports/safe_text.h"
#include "stacks/stack_file.h"

namespace tunefork {

// NOLINTNEXTLINE(readability-identifier-naming): GoogleTest looks for this name.
void PrintTo(const Case& entry, std::ostream* out) { *out << entry.id; }

namespace {

// The environment variable, else the CMake option, which ctest passes on.
std::string setting(const std::string& name, const std::string& fallback = "") {
  for (const std::string& value : {variable(name), variable(name + "_CONFIGURED")}) {
    if (!value.empty()) return value;
  }
  return fallback;
}

std::vector<Case> chosen_cases() {
  std::vector<Case> cases = select_cases(profile_named(setting("TUNEFORK_PROFILE", "smoke")), {});
  const std::string suite = variable("TUNEFORK_SUITE");
  std::erase_if(cases,
                [&](const Case& entry) { return !suite.empty() && !entry.id.starts_with(suite + "/"); });
  return cases;
}

class Conformance : public testing::TestWithParam<Case> {
 protected:
  static void SetUpTestSuite() {
    EngineSettings settings{.devices = devices_named(setting("TUNEFORK_DEVICES", "auto"))};
    if (!setting("TUNEFORK_WAIVERS").empty())
      settings.waivers = read_waiver_file(setting("TUNEFORK_WAIVERS"));
    engine =
        std::make_unique<Engine>(parse_stack_argument(setting("TUNEFORK_STACK")), settings, chosen_cases());
  }
  static void TearDownTestSuite() { engine.reset(); }

  static inline std::unique_ptr<Engine> engine;

 public:
  static inline int judged = 0;
};

TEST_P(Conformance, Holds) {
  const CaseResult result = redacted(engine->run_case(GetParam()).result);
  const Verdict& verdict = result.verdict;
  RecordProperty("id", result.id);
  RecordProperty("devices", result.devices);
  if (verdict.outcome == Outcome::unsupported) GTEST_SKIP() << verdict.summary;
  ++judged;
  Results titles;
  for (const std::string& id : verdict.causes) titles.causes[id] = title_of(find_cause(id).value());
  const StackResult stack{.argument = setting("TUNEFORK_STACK"),
                          .packages = engine->runner().stack().packages};
  const std::string account = fmt::format("{} on {}: {}", name(verdict.outcome), result.devices,
                                          whole_account_of(titles, stack, result));
  if (result.waived) GTEST_SKIP() << "Waived " << account;
  EXPECT_TRUE(verdict.outcome == Outcome::pass) << account << "\n" << verdict.traceback;
}

std::string mangled_id(const testing::TestParamInfo<Case>& info) {
  std::string name;
  for (const unsigned char c : info.param.id)
    name += std::isalnum(c) != 0 ? std::string(1, static_cast<char>(c)) : c == '/' ? "__" : "_";
  return name;
}

INSTANTIATE_TEST_SUITE_P(Stack, Conformance, testing::ValuesIn(chosen_cases()), mangled_id);

}  // namespace
}  // namespace tunefork

int main(int count, char** arguments) try {
  tunefork::start_reaper();
  testing::InitGoogleTest(&count, arguments);
  if (tunefork::chosen_cases().empty()) {
    std::puts("The profile has no case of this suite.");
    return 77;
  }
  const int status = RUN_ALL_TESTS();
  if (status != 0 || tunefork::Conformance::judged > 0 || GTEST_FLAG_GET(list_tests)) return status;
  std::fputs("No case ran, which is not a pass.\n", stderr);
  return 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", tunefork::without_secrets(error.what()).c_str());
  return 2;
}
