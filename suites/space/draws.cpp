#include "suites/space/draws.h"

#include <algorithm>

#include "suites/space/rules.h"

namespace tunefork::space {
namespace {

constexpr int candidates = 6;
constexpr int fewest_choices = 5;
constexpr int most_choices = 14;
// One job in so many may meet a known crash, which another stack may not have.
constexpr int jobs_per_crash = 30;

}  // namespace

Draws::Draws(std::uint64_t seed) : random_(seed, "explore") {
  for (int axis = 0; axis < std::ssize(axes()); ++axis) {
    for (int value = 1; value < std::ssize(axes()[axis].values); ++value) choices_.push_back({axis, value});
  }
  met_.resize(choices_.size() * choices_.size() * choices_.size());
}

Point Draws::random_point(bool on_several_ranks) {
  const Crashes crashes = random_.between(0, jobs_per_crash) == 0 ? Crashes::allowed : Crashes::avoided;
  const int strategies = axis_named("strategy");
  std::optional<Draft> draft;
  while (!draft) {
    const Choice choice{strategies,
                        static_cast<int>(random_.between(0, std::ssize(axes()[strategies].values)))};
    Job job{.layout = {.devices = 2}};
    axes()[strategies].values[choice.value].set(job);
    // Jobs in one process seldom have several devices.
    const bool wanted = is_launched(job.layout)
                            ? on_several_ranks
                            : !on_several_ranks && (choice.value == 0 || random_.between(0, 8) == 0);
    if (wanted) draft = with({}, {choice}, crashes, &random_);
  }
  const std::int64_t size = random_.between(fewest_choices, most_choices + 1);
  for (int tries = 0; tries < 10 * size && std::ssize(choices_in(draft->point)) < size; ++tries) {
    std::optional<Draft> wider =
        with(*draft, {choices_[random_.between(0, std::ssize(choices_))]}, crashes, &random_);
    if (wider && has_short_id(wider->point)) draft = std::move(wider);
  }
  return draft->point;
}

std::vector<std::size_t> Draws::triples_in(const Point& point) const {
  std::vector<std::size_t> own;
  for (const Choice& choice : choices_in(point))
    own.push_back(std::ranges::lower_bound(choices_, choice) - choices_.begin());
  std::vector<std::size_t> triples;
  for (auto first = own.begin(); first != own.end(); ++first) {
    for (auto second = first + 1; second != own.end(); ++second) {
      for (auto third = second + 1; third != own.end(); ++third)
        triples.push_back((*first * choices_.size() + *second) * choices_.size() + *third);
    }
  }
  return triples;
}

Point Draws::next() {
  const bool on_several_ranks = drawn_++ % 3 == 2;
  Point best;
  double best_share = -1;
  for (int i = 0; i < candidates; ++i) {
    const Point point = random_point(on_several_ranks);
    const std::vector<std::size_t> triples = triples_in(point);
    const auto unmet = std::ranges::count_if(triples, [&](std::size_t triple) { return !met_[triple]; });
    // By their share, or the largest job would always win.
    const double share = static_cast<double>(unmet) / static_cast<double>(triples.size() + 1);
    if (share > best_share) best = point;
    best_share = std::max(best_share, share);
  }
  for (const std::size_t triple : triples_in(best)) {
    if (!met_[triple]) ++triples_;
    met_[triple] = true;
  }
  return best;
}

}  // namespace tunefork::space
