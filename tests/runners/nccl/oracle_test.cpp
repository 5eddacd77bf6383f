#include "runners/nccl/oracle.h"

#include <gtest/gtest.h>

#include <array>
#include <cstring>
#include <set>

namespace tunefork::collectives {
namespace {

constexpr std::array dtypes{Dtype::float32, Dtype::int64, Dtype::bfloat16, Dtype::float16};

using Values = std::vector<std::uint64_t>;

Values values_of(Dtype dtype, const Bytes& bytes) {
  Values values;
  for (std::size_t at = 0; at < bytes.size(); at += size_of(dtype)) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, &bytes[at], size_of(dtype));
    values.push_back(std::stoull(show(dtype, bits)));
  }
  return values;
}

// The collectives by their definitions, from nothing but the sources.
Values plain_result(const Operation& operation, int rank) {
  Values sum(source_elements(operation));
  Values joined;
  for (int sender = 0; sender < operation.ranks; ++sender) {
    const Values source = values_of(operation.dtype, source_of(operation, sender));
    if (operation.collective == Collective::broadcast && sender == operation.root) return source;
    if (operation.collective == Collective::send_receive &&
        (sender + operation.distance) % operation.ranks == rank)
      return source;
    const auto first =
        source.begin() + (operation.collective == Collective::all_to_all ? rank * operation.elements : 0);
    joined.insert(joined.end(), first, first + operation.elements);
    for (std::size_t index = 0; index < sum.size(); ++index) sum[index] += source[index];
  }
  if (operation.collective == Collective::all_gather || operation.collective == Collective::all_to_all)
    return joined;
  for (const std::uint64_t value : sum) EXPECT_LE(value, exact_limit(operation.dtype));
  if (operation.collective == Collective::all_reduce) return sum;
  const auto share = sum.begin() + rank * operation.elements;
  return {share, share + operation.elements};
}

TEST(CollectivesOracle, AgreesWithTheDefinitions) {
  for (const auto* name :
       {"all-reduce", "reduce-scatter", "all-gather", "broadcast", "all-to-all", "send-receive"}) {
    for (const Dtype dtype : dtypes) {
      for (const int ranks : {1, 2, 3, 8, 65}) {
        const Operation operation{collective_named(name), dtype, 7, ranks, ranks / 2, ranks / 3};
        for (const int rank : {0, ranks - 1}) {
          EXPECT_EQ(values_of(dtype, expected_at(operation, rank)), plain_result(operation, rank))
              << name << ' ' << name_of(dtype) << " on rank " << rank << " of " << ranks;
        }
      }
    }
  }
}

TEST(CollectivesOracle, StaysExactWithMoreRanksThanBfloat16CanCount) {
  const Operation operation{Collective::all_reduce, Dtype::bfloat16, 31, 1000};
  EXPECT_EQ(values_of(operation.dtype, expected_at(operation, 0)), plain_result(operation, 0));
}

TEST(CollectivesOracle, TellsRanksAndPlacesApart) {
  for (const Dtype dtype : dtypes) {
    const Operation operation{Collective::reduce_scatter, dtype, 31, 8};
    std::set<Values> seen;
    for (int rank = 0; rank < operation.ranks; ++rank) {
      const Values source = values_of(dtype, source_of(operation, rank));
      for (const std::uint64_t value : source) EXPECT_GT(value, 0U);
      seen.insert(source);
      seen.insert(values_of(dtype, expected_at(operation, rank)));
    }
    EXPECT_EQ(seen.size(), 16U);
  }
}

TEST(CollectivesOracle, CountsAndDescribesWrongElements) {
  const Operation operation{Collective::all_gather, Dtype::float16, 5, 3};
  Bytes received = expected_at(operation, 2);
  const Values expected = values_of(operation.dtype, received);
  EXPECT_EQ(compare(operation, 2, received).wrong, 0U);
  std::memset(&received[7 * size_of(operation.dtype)], 0, 2 * size_of(operation.dtype));
  const Mismatch mismatch = compare(operation, 2, received);
  EXPECT_EQ(mismatch.wrong, 2U);
  EXPECT_EQ(describe(operation, 2, mismatch),
            "Rank 2 got 0 from rank 1 at index 7, expected " + std::to_string(expected[7]) + ".");
  EXPECT_EQ(compare(operation, 2, poisoned_destination(operation)).wrong, 15U);
  EXPECT_THROW(compare(operation, 2, {}), std::length_error);
}

TEST(CollectivesDtype, MatchesKnownBits) {
  EXPECT_EQ(encode(Dtype::float32, 1 << 24), 0x4b800000U);
  EXPECT_EQ(encode(Dtype::bfloat16, 255), 0x437fU);
  EXPECT_EQ(encode(Dtype::float16, 1), 0x3c00U);
  EXPECT_EQ(encode(Dtype::float16, 2047), 0x67ffU);
  EXPECT_EQ(show(Dtype::float16, 0xc100), "-2.5");
  EXPECT_EQ(show(Dtype::float16, 0x0001), "5.96046448e-08");
  EXPECT_EQ(show(Dtype::float16, 0x7c00), "inf");
  EXPECT_EQ(show(Dtype::float16, 0xffff), "NaN");
  EXPECT_EQ(show(Dtype::int64, ~std::uint64_t{0}), "-1");
}

TEST(CollectivesOperation, ScalesBandwidthAsNcclTestsDoes) {
  EXPECT_DOUBLE_EQ(bus_gbps({Collective::all_reduce, Dtype::float32, 1000, 4}, 1e-6), 6);
  EXPECT_DOUBLE_EQ(bus_gbps({Collective::reduce_scatter, Dtype::float32, 250, 4}, 1e-6), 3);
  EXPECT_DOUBLE_EQ(bus_gbps({Collective::all_gather, Dtype::float32, 250, 4}, 1e-6), 3);
  EXPECT_DOUBLE_EQ(bus_gbps({Collective::broadcast, Dtype::float32, 1000, 4}, 1e-6), 4);
  EXPECT_DOUBLE_EQ(bus_gbps({Collective::all_to_all, Dtype::float32, 250, 4}, 1e-6), 3);
  EXPECT_DOUBLE_EQ(bus_gbps({Collective::send_receive, Dtype::float32, 1000, 4}, 1e-6), 4);
}

}  // namespace
}  // namespace tunefork::collectives
