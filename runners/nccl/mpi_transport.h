// Nonblocking MPI collectives on host memory.
#pragma once

#include <memory>

#include "runners/nccl/transport.h"

namespace tunefork::collectives {

// Touches MPI only from Transport::open on.
std::unique_ptr<Transport> make_mpi_transport();

}  // namespace tunefork::collectives
