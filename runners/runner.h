// Runs Jobs on one Stack and returns their Traces.
#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <mutex>

#include "records/results.h"
#include "runners/gpus.h"
#include "runners/ranks/pool.h"
#include "stacks/stack.h"

namespace tunefork {

struct RunnerSettings {
  std::vector<std::string> launcher;  // empty is the toolchain's mpiexec
  int nodes = 1;                      // that the launcher spreads ranks over, each like this one
  std::vector<Gpu> gpus;              // of this node
  Progress progress = [](const std::string&) {};
};

struct JobSettings {
  std::chrono::seconds timeout{120};
  fs::path plugin;  // Python that runs in every rank before the job
  int threads = 1;  // of each rank
};

// What the drivers need in their environment before they import any stack for these devices.
Environment driver_environment(Devices devices);

// Keeps a pool of ranks for each kind of device, started on first use and again if it breaks.
// Any number of threads may use one Runner.
class Runner {
 public:
  Runner(Stack stack, RunnerSettings settings);

  // Makes sure that a pool which starts later has this many slots.
  void reserve(Devices devices, int slots);

  // The same for the pool whose ranks share one real GPU.
  void reserve_sharing(int slots);

  // Ends all ranks, which gives their memory back, and forgets the reservations. No job may be running.
  void release();

  // These three throw DoesNotImport, BrokenGpus, and CannotJudge when tunefork's own machinery fails.
  Trace run(const Job& job, const JobSettings& settings);
  // What the drivers' greeting.py says of the stack, as JSON.
  std::string greeting(Devices devices);
  // How ranks can share a real GPU, which is found by trying.
  Sharing sharing();

  const Stack& stack() const { return stack_; }
  const RunnerSettings& settings() const { return settings_; }
  // Names GPUs only if ranks have been started on them.
  Machine machine() const;
  // What was slower or otherwise than it should be. No job may be running.
  std::vector<std::string> notes() const;

 private:
  struct LazyPool {
    std::mutex starting;
    int slots = 1;
    std::shared_ptr<Pool> pool;
    std::string greeting;        // outlasts the pool
    int failed_starts = 0;       // in a row
    std::exception_ptr failure;  // of the start that was the last to be tried
  };

  std::shared_ptr<Pool> pool(Devices devices, bool shares_gpu = false);
  std::shared_ptr<Pool> start(Devices devices, int slots, bool shares_gpu) const;
  Command launcher(Devices devices) const;
  PoolPlan plan(Devices devices, int slots, bool shares_gpu) const;
  Trace run_native_job(const Job& job, std::chrono::seconds timeout);
  void check_gpus_again();

  Stack stack_;
  RunnerSettings settings_;
  std::map<std::pair<Devices, bool>, LazyPool> pools_;  // by kind of device, and whether ranks share a GPU

  std::mutex trying_to_share_;
  std::optional<Sharing> sharing_;
  std::string sharing_note_;
};

}  // namespace tunefork
