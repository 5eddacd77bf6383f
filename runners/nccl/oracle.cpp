#include "runners/nccl/oracle.h"

#include <fmt/format.h>

#include <bit>
#include <cstring>
#include <optional>
#include <stdexcept>

namespace tunefork::collectives {
namespace {

static_assert(std::endian::native == std::endian::little, "an element is the first bytes of its 64 bits");

constexpr std::byte poison{0xff};

bool reduces(Collective collective) {
  return collective == Collective::all_reduce || collective == Collective::reduce_scatter;
}

class Pattern {
 public:
  explicit Pattern(const Operation& operation) : seed_(operation.elements) {
    const std::uint64_t limit = exact_limit(operation.dtype);
    const std::uint64_t summands = reduces(operation.collective) ? operation.ranks : 1;
    // bfloat16 counts only to 256, so many ranks take turns rather than all send the same tiny number.
    turns_ = (summands - 1) / (limit / 4) + 1;
    mask_ = std::bit_floor(limit / ((summands - 1) / turns_ + 1)) - 1;
  }

  std::uint64_t sent(int rank, std::size_t index) const {
    if (turns_ > 1 && (rank + index) % turns_ != 0) return 0;
    constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    std::uint64_t mixed = seed_ * golden_ratio + (static_cast<std::uint64_t>(rank) << 32) + index;
    for (int round = 0; round < 2; ++round) {
      mixed *= golden_ratio;
      mixed ^= mixed >> 32;
    }
    // Never zero, so that a lost contribution changes the sum.
    return 1 + (mixed & mask_);
  }

 private:
  std::uint64_t seed_;
  std::uint64_t turns_;
  std::uint64_t mask_;
};

template <typename ValueAt>
Bytes fill(Dtype dtype, std::size_t elements, ValueAt value_at) {
  const std::size_t size = size_of(dtype);
  // The spare bytes allow a copy of constant size, which compiles to one store.
  Bytes bytes(elements * size + sizeof(std::uint64_t));
  for (std::size_t index = 0; index < elements; ++index) {
    const std::uint64_t bits = encode(dtype, value_at(index));
    std::memcpy(&bytes[index * size], &bits, sizeof bits);
  }
  bytes.resize(elements * size);
  return bytes;
}

std::uint64_t bits_at(const Bytes& bytes, std::size_t size, std::size_t index) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, &bytes[index * size], size);
  return bits;
}

std::optional<int> sender_of(const Operation& operation, int rank, std::size_t index) {
  if (reduces(operation.collective)) return std::nullopt;
  if (operation.collective == Collective::broadcast) return operation.root;
  if (operation.collective == Collective::send_receive) return rank_behind(operation, rank);
  return static_cast<int>(index / operation.elements);
}

}  // namespace

Bytes source_of(const Operation& operation, int rank) {
  const Pattern pattern(operation);
  return fill(operation.dtype, source_elements(operation),
              [&](std::size_t index) { return pattern.sent(rank, index); });
}

Bytes expected_at(const Operation& operation, int rank) {
  const Pattern pattern(operation);
  const std::size_t elements = operation.elements;
  // Of this rank's share, in a source that has one for each.
  const std::size_t offset = source_elements(operation) > elements ? rank * elements : 0;
  return fill(operation.dtype, destination_elements(operation), [&](std::size_t index) {
    if (const auto sender = sender_of(operation, rank, index))
      return pattern.sent(*sender, offset + index % elements);
    std::uint64_t sum = 0;
    for (int sender = 0; sender < operation.ranks; ++sender) sum += pattern.sent(sender, offset + index);
    return sum;
  });
}

Bytes poisoned_destination(const Operation& operation) {
  return Bytes(destination_elements(operation) * size_of(operation.dtype), poison);
}

Mismatch compare(const Operation& operation, int rank, const Bytes& received) {
  const Bytes expected = expected_at(operation, rank);
  if (received.size() != expected.size()) {
    throw std::length_error(fmt::format("received {} bytes, expected {}", received.size(), expected.size()));
  }
  Mismatch mismatch;
  if (std::memcmp(received.data(), expected.data(), expected.size()) == 0) return mismatch;
  const std::size_t size = size_of(operation.dtype);
  for (std::size_t index = 0; index < destination_elements(operation); ++index) {
    const std::uint64_t got = bits_at(received, size, index);
    const std::uint64_t wanted = bits_at(expected, size, index);
    if (got == wanted) continue;
    if (mismatch.wrong == 0) mismatch = {.wrong = 0, .index = index, .got = got, .expected = wanted};
    ++mismatch.wrong;
  }
  return mismatch;
}

std::string describe(const Operation& operation, int rank, const Mismatch& mismatch) {
  const auto sender = sender_of(operation, rank, mismatch.index);
  const std::size_t size = size_of(operation.dtype);
  const bool untouched = mismatch.got == bits_at(Bytes(size, poison), size, 0);
  return fmt::format("Rank {} got {}{} at index {}{}, expected {}.", rank,
                     show(operation.dtype, mismatch.got), sender ? fmt::format(" from rank {}", *sender) : "",
                     mismatch.index, untouched ? " (never written)" : "",
                     show(operation.dtype, mismatch.expected));
}

}  // namespace tunefork::collectives
