// Draws jobs from the whole space, and shrinks those that fail.
#pragma once

#include "engine/engine.h"
#include "suites/space/space.h"

namespace tunefork {

struct Exploration {
  std::uint64_t seed = 0;  // of the draws; the jobs themselves keep the engine's
  std::optional<int> jobs;
  std::optional<std::chrono::duration<double>> time;
  std::vector<space::Point> given;  // these run before any is drawn
  std::vector<std::string> globs;   // if there are any, a job that is drawn must match one
  fs::path plugin;
  std::vector<Waiver> waivers;
  // Neither is called by two threads at once. The first gets each drawn job as it ends, with its number.
  std::function<void(RanCase&, int)> on_job;
  // The smallest job of each new failure, and one job for each reason why some are unsupported.
  std::function<void(RanCase&)> on_finding;
};

struct ExplorationNotes {
  std::string summary;
  std::map<std::string, std::string> notes;  // on each finding, by its id
};

// Throws BadInput if no job matches the globs.
ExplorationNotes explore(Engine& engine, const Exploration& search);

}  // namespace tunefork
