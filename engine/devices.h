// Where a case runs, and whether this machine can run it. All is decided before the job starts.
#pragma once

#include <chrono>
#include <functional>

#include "records/job.h"
#include "records/obstacles.h"
#include "runners/runner.h"

namespace tunefork {

// What a machine and its stack offer: this one, or one that has recorded a kit.
struct Site {
  std::vector<Gpu> gpus;  // of one node, and only if the stack can use them
  int nodes = 1;
  std::string torch;  // its version
  bool has_compiler = true;
  bool rocm = false;
  double memory = 0;  // free, in bytes
  double disk = 0;
  bool is_recording = false;
  // Why there is no native program for these devices. Not for a recording.
  std::function<std::optional<std::string>(Devices)> native_program_lacks;
};

Site site_of(const Runner& runner);

// Devices that a job could run on, and what a machine must have for that.
struct Place {
  Devices devices = Devices::cpu;
  int gpus = 0;         // real ones
  bool shared = false;  // its ranks share that one GPU, which the machine must allow
  std::string least_torch;
};

// The best first. For `--devices auto`, which is an unset `asked`: a real GPU each, one for all, CPU ranks if
// they will do, and virtual GPUs.
std::vector<Place> places_for(const Job& job, std::optional<Devices> asked);

// `sharing` counts only for a shared place.
Job at_place(Job job, const Place& place, Sharing sharing);

// At the first place that the site has, or else at the last. `sharing` is asked only if the choice needs it.
Job at_best_place(const Job& job, std::optional<Devices> asked, const Site& site,
                  const std::function<Sharing()>& sharing);

// For a job whose devices are set: too few of them, too little memory, or a limit of the stand-in devices.
Reason machine_lacks(const Job& job, const Site& site);

// In bytes, and 0 for a tiny model.
struct Room {
  double gpu_memory = 0;  // of one rank
  double memory = 0;
  double disk = 0;
};

Room room_needed(const Job& job);

// Large jobs run alone, with every core and more time.
bool is_large(const Job& job);
inline constexpr std::chrono::seconds plain_timeout{120};  // of a tiny job without special kernels
std::chrono::seconds usual_timeout(const Job& job, std::chrono::seconds if_plain = plain_timeout);

}  // namespace tunefork
