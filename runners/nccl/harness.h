// Holds a Transport against the oracle.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "runners/nccl/transport.h"
#include "runners/nccl/world.h"

namespace tunefork::collectives {

// One dtype at one size. A broadcast's check covers every root.
struct Check {
  Dtype dtype = Dtype::float32;
  std::size_t elements = 0;  // as in Operation
  double bus_gbps = 0;       // of the slowest rank and root; includes the time to launch and poll
  std::uint64_t wrong = 0;   // elements, over all ranks and roots
  std::string problem;       // one sentence about the first of them, or empty
};

struct Report {
  std::string transport;
  std::string version;
  int ranks = 0;
  std::vector<Check> checks;
};

// Opens `transport`, runs `collective` at several sizes for each of its dtypes, and closes it.
// Every rank must call, and each gets the same Report. Wrong elements are data. An error or a time-out is an
// exception that leaves the transport open, with the deadline's activity saying where it happened.
Report run_checks(Collective collective, Transport& transport, const World& world, Deadline& deadline);

}  // namespace tunefork::collectives
