// A library that carries collectives. It only moves data: the harness knows the answers.
#pragma once

#include <string>
#include <vector>

#include "runners/nccl/operation.h"

namespace tunefork::collectives {

class World;

struct Traits {
  std::string name;
  std::string version;
  std::vector<Dtype> dtypes;
  int timed_runs = 1;  // how many runs a bandwidth is averaged over
  // The size of one more float32 check, for links so fast that the usual sizes measure only latency.
  std::size_t saturating_bytes = 0;
};

// Every rank makes the same calls in the same order, from one thread:
//
//   open, then for each operation { load, any number of { start, done until true, fetch } }, then close.
//
// Errors, asynchronous ones included, are exceptions. After one, only abort may be called.
class Transport {
 public:
  Transport() = default;
  Transport(const Transport&) = delete;
  Transport& operator=(const Transport&) = delete;
  virtual ~Transport() = default;

  // Connects the ranks. `world` must live until close returns, and its deadline bounds every wait.
  virtual Traits open(const World& world) = 0;

  // Puts both buffers, with these contents, in the transport's own memory.
  virtual void load(const Operation& operation, Bytes source, Bytes destination) = 0;

  // Begins one run of the loaded operation, which leaves the source as it was.
  virtual void start() = 0;

  // Whether that run has finished on this rank. Never blocks.
  virtual bool done() = 0;

  // A copy of the destination. May be left out between runs.
  virtual Bytes fetch() = 0;

  virtual void close() = 0;

  // Stops this rank's work in flight. Allowed in any state, whatever the other ranks do.
  virtual void abort() noexcept = 0;
};

}  // namespace tunefork::collectives
