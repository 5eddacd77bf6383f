// A set of MPI ranks whose workers have imported one stack for one kind of device.
#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <set>
#include <thread>

#include "base/errors.h"
#include "base/places.h"
#include "base/standalone/channel.h"
#include "records/trace.h"
#include "runners/ranks/endings.h"
#include "runners/ranks/slots.h"

namespace tunefork {

struct PoolPlan {
  std::vector<std::string> launcher;  // up to, and without, "-n"
  int size = 1;
  std::vector<std::string> worker;  // its command line
  Environment environment;
  bool shares_gpu = false;  // all slots of a node have its first GPU
};

class Pool {
 public:
  // Returns when every worker is ready. Throws DoesNotImport, or CannotJudge if the ranks do not start.
  explicit Pool(const PoolPlan& plan);
  ~Pool();

  // Waits its turn for slots, then runs the job. Any number of threads may call it. When a rank fails the
  // others get a few seconds, as under torchrun. Throws CannotJudge if the pool itself breaks, or the run is
  // interrupted.
  Trace run(const Job& job, const Environment& extra, std::chrono::seconds timeout);

  // Keeps the job's slots free while a program of its own runs on their GPUs, which it is given as a list.
  Trace run_on_their_gpus(const Job& job, const std::function<Trace(const std::string&)>& program);

  int size() const { return static_cast<int>(slots_.size()); }
  // What a worker said of the stack, as JSON.
  const std::string& greeting() const { return greeting_; }
  std::set<std::string> hosts() const;
  // A broken pool runs no more jobs.
  bool broken() const;

 private:
  void await_workers(const PoolPlan& plan);
  void sort_mail();
  void deliver(const Message& message);
  void tell(int slot, Message message);
  std::vector<int> take_slots(const Job& job, std::unique_lock<std::mutex>& lock);
  void give_back(const std::vector<int>& slots);
  Trace await_trace(const std::vector<int>& slots, std::chrono::seconds timeout,
                    std::unique_lock<std::mutex>& lock);

  ScratchFolder folder_;
  Descriptor listener_;
  Process launcher_;
  Descriptor socket_;
  std::string greeting_;
  std::mutex sending_;

  mutable std::mutex mutex_;  // guards all below
  std::condition_variable changed_;
  std::vector<Slot> slots_;
  std::vector<Mailbox> mail_;  // by slot
  std::deque<int> done_;       // the slots whose mail is whole, in order of arrival
  std::string fault_;
  std::uint64_t next_ticket_ = 0;
  std::uint64_t now_serving_ = 0;

  std::thread sorter_;
};

}  // namespace tunefork
