#include "suites/space/pairs.h"

#include <algorithm>

#include "suites/space/rules.h"

namespace tunefork::space {
namespace {

bool is_blunt(const Point& point) { return std::ranges::any_of(choices_in(point), blunts); }
bool crashes(const Point& point) { return broken_rule(point, Crashes::avoided) != nullptr; }

// What stands in the way of the simplest job with a pair.
enum class Hindrance { none, blunt, crash, excluded };

std::optional<Draft> simplest_with(const Pair& pair) {
  std::optional<Draft> draft = with({}, {pair.first, pair.second}, Crashes::avoided);
  return draft ? draft : with({}, {pair.first, pair.second}, Crashes::allowed);
}

Hindrance hindrance_in(const Point& point) {
  if (crashes(point)) return Hindrance::crash;
  return is_blunt(point) ? Hindrance::blunt : Hindrance::none;
}

Hindrance hindrance_of(const Pair& pair) {
  const std::optional<Draft> draft = simplest_with(pair);
  return draft ? hindrance_in(draft->point) : Hindrance::excluded;
}

// The pairs that no point has tested yet.
class Untested {
 public:
  Untested() {
    for (const Axis& axis : axes()) {
      offsets_.push_back(values_);
      values_ += axis.values.size();
    }
    hindrances_.resize(values_ * values_, Hindrance::excluded);
    for (const Pair& pair : all_pairs()) hindrances_[place_of(pair.first, pair.second)] = hindrance_of(pair);
  }

  // Whether a point with that much in its way would be the first to test them.
  bool would_test(Choice one, Choice other, Hindrance in_point) const {
    const Hindrance own = hindrances_[place_of(one, other)];
    return own != Hindrance::excluded && in_point <= own;
  }

  void remove_those_of(const Point& point) {
    const Hindrance hindrance = hindrance_in(point);
    for (int one = 0; one < std::ssize(point); ++one) {
      for (int other = one + 1; other < std::ssize(point); ++other) {
        if (would_test({one, point[one]}, {other, point[other]}, hindrance))
          hindrances_[place_of({one, point[one]}, {other, point[other]})] = Hindrance::excluded;
      }
    }
  }

  // How many more the point would test with that choice.
  int gain(const Point& point, Choice choice, Hindrance hindrance) const {
    int more = 0;
    for (int axis = 0; axis < std::ssize(point); ++axis) {
      if (axis != choice.axis && would_test(choice, {axis, point[axis]}, hindrance)) ++more;
    }
    return more;
  }

 private:
  std::size_t place_of(Choice one, Choice other) const {
    if (other < one) std::swap(one, other);
    return (offsets_[one.axis] + one.value) * values_ + offsets_[other.axis] + other.value;
  }

  std::vector<std::size_t> offsets_;
  std::size_t values_ = 0;
  std::vector<Hindrance> hindrances_;
};

// The draft with the choice that tests most new pairs, if any does and fits.
std::optional<Draft> widened(const Draft& draft, const Untested& untested) {
  const Hindrance hindrance = hindrance_in(draft.point);
  const Rule* crash = broken_rule(draft.point, Crashes::avoided);
  std::vector<std::pair<int, Choice>> ranked;
  for (int axis = 0; axis < std::ssize(axes()); ++axis) {
    for (int value = 1; !draft.settled[axis] && value < std::ssize(axes()[axis].values); ++value) {
      if (const int gain = untested.gain(draft.point, {axis, value}, hindrance); gain > 0)
        ranked.push_back({-gain, {axis, value}});
    }
  }
  std::ranges::sort(ranked);
  for (const auto& [gain, choice] : ranked) {
    std::optional<Draft> wider =
        with(draft, {choice}, crash == nullptr ? Crashes::avoided : Crashes::allowed);
    if (wider && hindrance_in(wider->point) == hindrance && has_short_id(wider->point) &&
        broken_rule(wider->point, Crashes::avoided) == crash)
      return wider;
  }
  return std::nullopt;
}

}  // namespace

bool tests(const Point& point, const Pair& pair) {
  return point[pair.first.axis] == pair.first.value && point[pair.second.axis] == pair.second.value &&
         hindrance_in(point) <= hindrance_of(pair);
}

std::vector<Pair> all_pairs() {
  std::vector<Choice> choices;
  for (int axis = 0; axis < std::ssize(axes()); ++axis) {
    for (int value = 0; value < std::ssize(axes()[axis].values); ++value) choices.push_back({axis, value});
  }
  std::vector<Pair> pairs;
  for (const Choice& one : choices) {
    for (const Choice& other : choices) {
      if (one.axis < other.axis) pairs.emplace_back(one, other);
    }
  }
  return pairs;
}

std::string why_apart(const Pair& pair) {
  if (simplest_with(pair)) return "";
  // One of them may bring in what the other cannot have.
  Point point = with({}, {pair.first}, Crashes::allowed).value().point;
  for (const auto [axis, value] : choices_in(with({}, {pair.second}, Crashes::allowed).value().point))
    point[axis] = point[axis] == 0 ? value : point[axis];
  for (const auto [axis, value] : {pair.first, pair.second}) point[axis] = value;
  return broken_rule(point, Crashes::allowed)->why;
}

std::vector<Point> further_points(const std::vector<Point>& earlier) {
  Untested untested;
  for (const Point& point : earlier) untested.remove_those_of(point);
  std::vector<Point> points;
  for (const Pair& pair : all_pairs()) {
    if (!untested.would_test(pair.first, pair.second, Hindrance::none)) continue;
    Draft draft = simplest_with(pair).value();
    while (const std::optional<Draft> wider = widened(draft, untested)) draft = *wider;
    untested.remove_those_of(points.emplace_back(draft.point));
  }
  return points;
}

}  // namespace tunefork::space
