// Points in which every two values meet that can be combined.
#pragma once

#include "suites/space/space.h"

namespace tunefork::space {

using Pair = std::pair<Choice, Choice>;  // of two axes, the earlier first

// Whether the point tests the pair. It has both, and nothing else in it keeps the judge from seeing their
// effect: a known crash, or a choice that blunts the comparison, unless the pair cannot be had without.
bool tests(const Point& point, const Pair& pair);

std::vector<Pair> all_pairs();
// Why the rules allow no job with both. Empty if they do.
std::string why_apart(const Pair& pair);

// The points that `earlier` lacks for every pair to be tested. Those that it has stay as they are.
std::vector<Point> further_points(const std::vector<Point>& earlier);

}  // namespace tunefork::space
