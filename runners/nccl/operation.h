// One call of a collective, as plain data that is the same on every rank, and how its elements are stored.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tunefork::collectives {

enum class Dtype { float32, int64, bfloat16, float16 };

std::string_view name_of(Dtype dtype);

// In bytes.
std::size_t size_of(Dtype dtype);

// Every whole number from zero to this one is stored exactly.
std::uint64_t exact_limit(Dtype dtype);

// The bits of `value`, which must not exceed exact_limit(dtype).
std::uint64_t encode(Dtype dtype, std::uint64_t value);

// The value of any bits, with enough digits to tell it from its neighbours.
std::string show(Dtype dtype, std::uint64_t bits);

using Bytes = std::vector<std::byte>;

// Reductions are sums. In send-receive every rank sends to one peer and receives from another, as in a ring.
enum class Collective { all_reduce, reduce_scatter, all_gather, broadcast, all_to_all, send_receive };

// As spelled on the command line.
std::string_view name_of(Collective collective);

// Throws std::invalid_argument for an unknown name.
Collective collective_named(std::string_view name);

struct Operation {
  Collective collective = Collective::all_reduce;
  Dtype dtype = Dtype::float32;
  // The count that MPI and NCCL take: one rank's share for reduce-scatter, all-gather and all-to-all, else
  // the buffer.
  std::size_t elements = 0;
  int ranks = 1;
  int root = 0;      // broadcast only
  int distance = 0;  // send-receive only: how many ranks on a rank's receiver is
};

// The calls that use every route between the ranks: one for each root or distance, or else `operation` alone.
std::vector<Operation> on_every_route(const Operation& operation);

// The peers of `rank` in send-receive.
int rank_ahead(const Operation& operation, int rank);
int rank_behind(const Operation& operation, int rank);

// The lengths of each rank's buffers.
std::size_t source_elements(const Operation& operation);
std::size_t destination_elements(const Operation& operation);

// The size of the longer buffer.
std::size_t total_bytes(const Operation& operation);

// Bus bandwidth as nccl-tests defines it, in 10^9 bytes a second.
double bus_gbps(const Operation& operation, double seconds);

}  // namespace tunefork::collectives
