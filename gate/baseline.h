// A baseline's results, kept in the cache for as long as nothing that could change them has.
#pragma once

#include <optional>

#include "engine/engine.h"

namespace tunefork {

class KeptBaseline {
 public:
  // Finds or makes the stack, to see what it holds today.
  KeptBaseline(const StackRequest& request, const EngineSettings& settings, const std::vector<Case>& cases,
               const fs::path& plugin);

  std::optional<Results> recall() const;
  // Keeps nothing that another run could well change: an error, a hang, a lack of memory, an unexplained
  // failure.
  void keep(const Results& results) const;

 private:
  fs::path file_;  // empty if the stack does not install
};

}  // namespace tunefork
