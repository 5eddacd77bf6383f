#include "gate/explore/shrink.h"

#include <algorithm>

#include "suites/space/rules.h"

namespace tunefork {
namespace {

using space::Point;

// The strategy is tried first, since jobs without one are quickest. Then what other choices depend on, since
// they go too.
bool drop_choices(Point& point, const Fails& fails) {
  std::vector<space::Choice> choices = space::choices_in(point);
  std::ranges::stable_sort(choices, {}, [&](const space::Choice& choice) {
    return choice.axis == space::axis_named("strategy")
               ? 0
               : space::choices_in(space::without(point, choice.axis)).size();
  });
  const Point before = point;
  for (const space::Choice& choice : choices) {
    if (const Point plainer = space::without(point, choice.axis); plainer != point && fails(plainer))
      point = plainer;
  }
  return point != before;
}

// So that jobs which fail for one reason end as one job.
bool simplify_a_value(Point& point, const Fails& fails) {
  for (const auto [axis, value] : space::choices_in(point)) {
    Point simpler = point;
    for (simpler[axis] = 1; simpler[axis] < value; ++simpler[axis]) {
      if (space::broken_rule(simpler, space::Crashes::allowed) != nullptr || !fails(simpler)) continue;
      point = simpler;
      return true;
    }
  }
  return false;
}

}  // namespace

Point shrunk(Point point, const Fails& fails) {
  while (drop_choices(point, fails) || simplify_a_value(point, fails)) {
  }
  return point;
}

Point projected(Point point, const Point& like) {
  for (const space::Choice& choice : space::choices_in(point)) {
    if (like[choice.axis] == 0) point = space::without(point, choice.axis);
  }
  return point;
}

bool contains(const Point& point, const Point& part) {
  return std::ranges::all_of(space::choices_in(part),
                             [&](const space::Choice& choice) { return point[choice.axis] == choice.value; });
}

}  // namespace tunefork
