// Gives a kit's cases their verdicts, from traces that were recorded elsewhere. It needs no stack.
#pragma once

#include "engine/engine.h"
#include "engine/kit/kit.h"

namespace tunefork {

struct KitJudging {
  int expected_gpus = 0;
  std::vector<Waiver> waivers;
  // As those of a RunPlan.
  std::function<void(RanCase&)> on_case;
  std::function<void(StackResult&)> on_start;
};

// Traces that cannot be used are part of the result: a case's `error`, or the problem of the whole.
StackResult judge_kit(const Kit& kit, const fs::path& traces, const KitJudging& judging);

}  // namespace tunefork
