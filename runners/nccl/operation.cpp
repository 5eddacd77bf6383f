#include "runners/nccl/operation.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <stdexcept>

namespace tunefork::collectives {
namespace {

struct Format {
  std::string_view name;
  std::size_t size;
  int exact_bits;
};

const Format& format_of(Dtype dtype) {
  static constexpr std::array<Format, 4> formats{
      {{"float32", 4, 24}, {"int64", 8, 62}, {"bfloat16", 2, 8}, {"float16", 2, 11}}};
  return formats[static_cast<std::size_t>(dtype)];
}

float widen_float16(std::uint64_t bits) {
  const int exponent = static_cast<int>(bits >> 10 & 0x1f);
  const auto fraction = static_cast<float>(bits & 0x3ff);
  const float sign = (bits & 0x8000) != 0 ? -1.0F : 1.0F;
  if (exponent == 0x1f) return fraction == 0 ? sign * INFINITY : NAN;
  if (exponent == 0) return sign * std::ldexp(fraction, -24);
  return sign * std::ldexp(1024 + fraction, exponent - 25);
}

constexpr std::array<std::string_view, 6> names{"all-reduce", "reduce-scatter", "all-gather",
                                                "broadcast",  "all-to-all",     "send-receive"};

double bus_factor(const Operation& operation) {
  if (operation.collective == Collective::broadcast || operation.collective == Collective::send_receive)
    return 1;
  const double remote_share = (operation.ranks - 1.0) / operation.ranks;
  return operation.collective == Collective::all_reduce ? 2 * remote_share : remote_share;
}

}  // namespace

std::string_view name_of(Dtype dtype) { return format_of(dtype).name; }

std::size_t size_of(Dtype dtype) { return format_of(dtype).size; }

std::uint64_t exact_limit(Dtype dtype) { return std::uint64_t{1} << format_of(dtype).exact_bits; }

std::uint64_t encode(Dtype dtype, std::uint64_t value) {
  if (dtype == Dtype::int64 || value == 0) return value;
  const auto wide = std::bit_cast<std::uint32_t>(static_cast<float>(value));
  if (dtype == Dtype::float32) return wide;
  // The value is exact in the narrow types, so dropping low bits needs no rounding.
  if (dtype == Dtype::bfloat16) return wide >> 16;
  constexpr std::uint32_t bias_difference = 127 - 15;
  return (wide >> 13) - (bias_difference << 10);
}

std::string show(Dtype dtype, std::uint64_t bits) {
  if (dtype == Dtype::int64) return fmt::to_string(static_cast<std::int64_t>(bits));
  const auto wide = static_cast<std::uint32_t>(dtype == Dtype::bfloat16 ? bits << 16 : bits);
  const float value = dtype == Dtype::float16 ? widen_float16(bits) : std::bit_cast<float>(wide);
  return std::isnan(value) ? "NaN" : fmt::format("{:.9g}", value);
}

std::string_view name_of(Collective collective) { return names[static_cast<std::size_t>(collective)]; }

Collective collective_named(std::string_view name) {
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) {
    throw std::invalid_argument(
        fmt::format("collective '{}' is not one of {}", name, fmt::join(names, ", ")));
  }
  return static_cast<Collective>(found - names.begin());
}

std::vector<Operation> on_every_route(const Operation& operation) {
  const bool broadcasts = operation.collective == Collective::broadcast;
  if (!broadcasts && operation.collective != Collective::send_receive) return {operation};
  std::vector<Operation> calls(operation.ranks, operation);
  for (int index = 0; index < operation.ranks; ++index)
    (broadcasts ? calls[index].root : calls[index].distance) = index;
  return calls;
}

int rank_ahead(const Operation& operation, int rank) { return (rank + operation.distance) % operation.ranks; }

int rank_behind(const Operation& operation, int rank) {
  return (rank + operation.ranks - operation.distance) % operation.ranks;
}

std::size_t source_elements(const Operation& operation) {
  const bool scatters =
      operation.collective == Collective::reduce_scatter || operation.collective == Collective::all_to_all;
  return operation.elements * (scatters ? operation.ranks : 1);
}

std::size_t destination_elements(const Operation& operation) {
  const bool gathers =
      operation.collective == Collective::all_gather || operation.collective == Collective::all_to_all;
  return operation.elements * (gathers ? operation.ranks : 1);
}

std::size_t total_bytes(const Operation& operation) {
  return std::max(source_elements(operation), destination_elements(operation)) * size_of(operation.dtype);
}

double bus_gbps(const Operation& operation, double seconds) {
  return static_cast<double>(total_bytes(operation)) / seconds / 1e9 * bus_factor(operation);
}

}  // namespace tunefork::collectives
