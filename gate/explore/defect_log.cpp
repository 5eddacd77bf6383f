#include "gate/explore/defect_log.h"

#include <algorithm>

#include "gate/explore/shrink.h"
#include "suites/space/rules.h"

namespace tunefork {
namespace {

using space::Point;

constexpr std::size_t runs_remembered = 4000;

}  // namespace

DefectLog::DefectLog(Run run, const std::vector<Waiver>& waivers) : run_(std::move(run)) {
  for (const Waiver& waiver : waivers) {
    for (const std::string& id : waiver.cases) {
      if (!id.starts_with("explore/") || !space::is_id_of_a_point(id)) continue;
      for (const std::string& cause : waiver.causes) waived_.emplace(cause, space::point_named(id));
    }
  }
}

bool DefectLog::shows(const Point& point, const Symptom& symptom) {
  std::unique_lock lock(mutex_);
  if (const auto known = recent_.find(point); known != recent_.end()) return known->second.contains(symptom);
  lock.unlock();
  const std::set<Symptom> symptoms = run_(point);
  lock.lock();
  if (recent_.emplace(point, symptoms).second) oldest_first_.push_back(point);
  if (oldest_first_.size() > runs_remembered) {
    recent_.erase(oldest_first_.front());
    oldest_first_.pop_front();
  }
  return symptoms.contains(symptom);
}

Point DefectLog::smallest_for(const Point& point, const Symptom& symptom) {
  std::vector<Point> likely;
  {
    const std::scoped_lock lock(mutex_);
    for (const Shortcut& known : shortcuts_) {
      if (known.symptom != symptom) continue;
      if (contains(point, known.small)) return known.smallest;
      if (known.small == known.smallest) likely.push_back(known.smallest);
    }
  }
  for (auto [entry, end] = waived_.equal_range(symptom.cause); entry != end; ++entry)
    likely.push_back(entry->second);
  const auto fails = [&](const Point& other) { return shows(other, symptom); };
  const auto is_waived = [&](const Point& other) {
    const auto [first, end] = waived_.equal_range(symptom.cause);
    return std::any_of(first, end, [&](const auto& entry) { return entry.second == other; });
  };
  // The job may have other values on the axes of a known defect.
  Point small = point;
  for (const Point& known : likely) {
    const Point part = projected(point, known);
    if (space::choices_in(part).size() != space::choices_in(known).size() || !fails(part)) continue;
    small = part;
    break;
  }
  Point smallest = is_waived(small) ? small : shrunk(small, fails);
  const std::scoped_lock lock(mutex_);
  if (small != point && small != smallest) shortcuts_.push_back({symptom, small, smallest});
  const auto is_there = [&](const Shortcut& known) {
    return known.symptom == symptom && known.small == smallest;
  };
  if (std::ranges::none_of(shortcuts_, is_there)) shortcuts_.push_back({symptom, smallest, smallest});
  return smallest;
}

std::vector<Point> DefectLog::account_for(const Point& point, const std::set<Symptom>& symptoms) {
  std::set<Point> found;
  for (const Symptom& symptom : symptoms) {
    const Point smallest = smallest_for(point, symptom);
    found.insert(smallest);
    if (smallest == point) continue;
    // A second defect may look the same, so the job is asked again without each thing that the first needs.
    for (const space::Choice& needed : space::choices_in(smallest)) {
      const Point rest = space::without(point, needed.axis);
      if (rest != point && shows(rest, symptom)) found.insert(smallest_for(rest, symptom));
    }
  }
  std::vector<Point> unseen;
  const std::scoped_lock lock(mutex_);
  for (const Point& smallest : found) {
    if (const auto entry = std::ranges::find(entries_, smallest, &Entry::smallest); entry != entries_.end()) {
      ++entry->jobs;
    } else {
      entries_.push_back({smallest, 1, point});
      unseen.push_back(smallest);
    }
  }
  return unseen;
}

std::vector<DefectLog::Entry> DefectLog::entries() const {
  const std::scoped_lock lock(mutex_);
  return entries_;
}

}  // namespace tunefork
