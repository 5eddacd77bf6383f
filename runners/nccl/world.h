// The ranks that mpiexec started, the time that they have, and the small control messages between them.
#pragma once

#include <mpi.h>

#include <chrono>
#include <cstddef>
#include <functional>
#include <mutex>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace tunefork::collectives {

using Clock = std::chrono::steady_clock;

// The time that the whole run may take, and what it is being spent on. Safe to share between threads.
class Deadline {
 public:
  // Starts counting now.
  explicit Deadline(double seconds);

  Clock::time_point end() const { return end_; }
  bool passed() const { return Clock::now() >= end_; }

  // Polls `done`, sleeping in between. Throws std::runtime_error(expiry()) once the deadline has passed.
  void wait(const std::function<bool()>& done) const;

  // "timed out after 5 s"
  std::string expiry() const;

  // What this rank is doing, worded to follow "during".
  void set_activity(std::string activity);
  std::string activity() const;

 private:
  double seconds_;
  Clock::time_point end_;
  mutable std::mutex mutex_;
  std::string activity_ = "start-up";
};

// Throws std::runtime_error, naming `call`, unless `status` is MPI_SUCCESS.
void check_mpi(int status, std::string_view call);

// Whether `request` has completed. Never blocks.
bool completed(MPI_Request& request);

// Owns MPI from initialisation to finalisation: one a process. Every rank must construct and destroy it,
// or else one rank must call abort_world. `deadline` must outlive it.
class World {
 public:
  explicit World(const Deadline& deadline);
  ~World();
  World(const World&) = delete;
  World& operator=(const World&) = delete;

  int rank() const { return rank_; }
  int ranks() const { return ranks_; }
  const Deadline& deadline() const { return deadline_; }

  // For a rank that has failed, whatever the others are doing: whether it is the one to say so. Of ranks
  // that fail together, the first or the lowest is. Takes a tenth of a second.
  bool claim_failure() const;

  // Every rank must make the following calls, in the same order.

  // This rank's place among those on its node.
  int local_rank() const;

  void barrier() const;

  // Every rank's value, in order of rank.
  template <typename Value>
    requires std::is_trivially_copyable_v<Value>
  std::vector<Value> gather(const Value& mine) const {
    std::vector<Value> all(ranks_);
    gather_bytes(&mine, all.data(), sizeof(Value));
    return all;
  }

 private:
  void gather_bytes(const void* mine, void* all, int size) const;

  const Deadline& deadline_;
  int rank_ = 0;
  int ranks_ = 0;
  // MPI goes on using the buffer of a gather that timed out, so it cannot live on the stack.
  mutable std::vector<std::byte> gathered_;
};

// Ends every rank and makes mpiexec exit with `status`. Any one thread of any one rank may call it.
[[noreturn]] void abort_world(int status);

}  // namespace tunefork::collectives
