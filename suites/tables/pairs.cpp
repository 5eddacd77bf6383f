#include "suites/space/pairs.h"

#include <set>

#include "base/files.h"
#include "base/places.h"
#include "base/process.h"
#include "suites/table.h"

namespace tunefork::suites {

// Every two settings that can be combined work together. The points are kept in a file, so that their ids
// stay, and a value that none of them has brings further ones.
Suite pairs() {
  std::vector<space::Point> points;
  std::set<space::Choice> met;
  for (const std::string& id : words(read_file(resource("fixtures/pairs.txt")))) {
    for (const space::Choice& choice : space::choices_in(points.emplace_back(space::point_named(id))))
      met.insert(choice);
  }
  std::size_t choices = 0;
  for (const space::Axis& axis : space::axes()) choices += axis.values.size() - 1;
  if (met.size() < choices) std::ranges::copy(space::further_points(points), std::back_inserter(points));

  Cases table;
  for (const space::Point& point : points) table.emplace_back(space::case_at("", point)).id.erase(0, 1);
  return {"pairs", {table}, {{"combinations", "Settings that work alone also work together"}}};
}

}  // namespace tunefork::suites
