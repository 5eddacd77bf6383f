// What each rank sends and what it must receive. Nothing here communicates.
//
// Elements are whole numbers that depend on the rank, the index and the length. They are small enough for
// every partial sum to be exact, so the result is the same bit for bit in any order of summation.
#pragma once

#include <cstdint>
#include <string>

#include "runners/nccl/operation.h"

namespace tunefork::collectives {

Bytes source_of(const Operation& operation, int rank);

Bytes expected_at(const Operation& operation, int rank);

// A destination in which every element is wrong: NaN, or -1 for integers.
Bytes poisoned_destination(const Operation& operation);

struct Mismatch {
  std::uint64_t wrong = 0;
  // Of the first wrong element, if there is one. Values are bits.
  std::uint64_t index = 0;
  std::uint64_t got = 0;
  std::uint64_t expected = 0;
};

// Throws std::length_error unless `received` is a whole destination.
Mismatch compare(const Operation& operation, int rank, const Bytes& received);

// One sentence about the first element that `rank` received wrongly.
std::string describe(const Operation& operation, int rank, const Mismatch& mismatch);

}  // namespace tunefork::collectives
