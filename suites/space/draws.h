// Jobs from the whole space, by seed.
#pragma once

#include "suites/space/space.h"

namespace tunefork::space {

// Every third point has several ranks. Its memory does not grow.
class Draws {
 public:
  explicit Draws(std::uint64_t seed);

  // Of a few random points, the one in which most triples of choices have not met yet.
  Point next();
  // How many triples of choices have met in the points so far.
  std::int64_t triples() const { return triples_; }

 private:
  Point random_point(bool on_several_ranks);
  std::vector<std::size_t> triples_in(const Point& point) const;

  Random random_;
  std::vector<Choice> choices_;  // all but the plain ones
  std::vector<bool> met_;
  std::int64_t drawn_ = 0;
  std::int64_t triples_ = 0;
};

}  // namespace tunefork::space
