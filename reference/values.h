// Tensors as plain float64 numbers, so that code outside reference/ needs none of libtorch's headers.
#pragma once

#include <cmath>
#include <map>
#include <string>
#include <valarray>

#include "records/trace.h"

namespace tunefork {

using Values = std::valarray<double>;  // row-major
using Tensors = std::map<std::string, Values>;

inline Values widened(const Array& array) {
  const std::vector<float> narrow = array.values.read();
  Values values(narrow.size());
  std::copy(narrow.begin(), narrow.end(), std::begin(values));
  return values;
}

inline Tensors widened(const Arrays& arrays) {
  Tensors tensors;
  for (const auto& [name, array] : arrays) tensors[name] = widened(array);
  return tensors;
}

inline double dot(const Values& a, const Values& b) { return a.size() == 0 ? 0 : (a * b).sum(); }
inline double norm(const Values& values) { return std::sqrt(dot(values, values)); }

inline double norm(const Tensors& tensors) {
  double squares = 0;
  for (const auto& [name, values] : tensors) squares += dot(values, values);
  return std::sqrt(squares);
}

// sum += factor * addend. A tensor that `sum` lacks starts from zero.
inline void add_scaled(Tensors& sum, const Tensors& addend, double factor) {
  for (const auto& [name, values] : addend)
    sum.try_emplace(name, values.size()).first->second += factor * values;
}

}  // namespace tunefork
