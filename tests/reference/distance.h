#pragma once

#include "reference/values.h"

namespace tunefork {

// As a share of the second's size.
inline double distance(Tensors one, const Tensors& other) {
  add_scaled(one, other, -1);
  return norm(one) / norm(other);
}

}  // namespace tunefork
