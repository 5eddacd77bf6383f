// Makes a failing job as plain as it can be.
#pragma once

#include "suites/space/space.h"

namespace tunefork {

using Fails = std::function<bool(const space::Point&)>;

// A point that fails, of which no choice can be dropped or swapped for a simpler value. `point` must fail.
// `fails` may be asked about a point more than once.
space::Point shrunk(space::Point point, const Fails& fails);

// The point with only those of its choices that lie on the axes of `like`.
space::Point projected(space::Point point, const space::Point& like);

bool contains(const space::Point& point, const space::Point& part);

}  // namespace tunefork
