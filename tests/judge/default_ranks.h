// Ranks of the default stack, which the tests of one process share so that it is imported once.
#pragma once

#include <gtest/gtest.h>

#include <memory>

#include "runners/runner.h"
#include "stacks/provision.h"

namespace tunefork {

class DefaultRanks : public testing::Environment {
 public:
  static Runner& runner() {
    if (started) return *started;
    started = std::make_unique<Runner>(
        prepare_stack(parse_stack_argument(""), false, [](const std::string&) {}), RunnerSettings{});
    for (const Devices devices : {Devices::cpu, Devices::virtual_gpus}) started->reserve(devices, 2);
    return *started;
  }

  void TearDown() override { started.reset(); }

 private:
  static inline std::unique_ptr<Runner> started;
};

inline const testing::Environment* const default_ranks = testing::AddGlobalTestEnvironment(new DefaultRanks);

}  // namespace tunefork
