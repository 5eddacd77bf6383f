// The space of jobs: each declared setting is an axis, and so is the model. `pairs` and `explore` are made
// from it, so a new setting joins them by being declared. rule_table.cpp says what cannot be combined.
#pragma once

#include <cstdint>
#include <functional>

#include "base/random.h"
#include "suites/case.h"

namespace tunefork::space {

struct Value {
  std::string id;  // as in a case's id: "accumulation=2", "drop-last"
  std::function<void(Job&)> set;
};

struct Axis {
  std::string name;
  std::vector<Value> values;  // the plain job's first, and the simpler before the others
};

const std::vector<Axis>& axes();
int axis_named(std::string_view name);

// One value of one axis, by their indices.
struct Choice {
  int axis = 0;
  int value = 0;

  auto operator<=>(const Choice&) const = default;
};

const std::string& id_of(const Choice& choice);
// Throws BadInput, saying why, if the space has no such value.
Choice choice_named(const std::string& id);

// The index of a value on each axis.
using Point = std::vector<std::uint8_t>;

// Two steps of SGD on ragged rows, for a tiny Llama on one device.
Point plain_point();
// Those that are away from the plain job.
std::vector<Choice> choices_in(const Point& point);

// The id's scenario lists the point's choices, but for those that have a segment of their own.
Case case_at(const std::string& suite, const Point& point);
// Whether the scenario leaves room for more in a folder's name, which is where its log goes.
bool has_short_id(const Point& point);
// Whether the id is of a suite that is made from the space, and has no wildcard.
bool is_id_of_a_point(const std::string& id);
// Throws BadInput, saying why, unless the id names a point that the rules allow.
Point point_named(const std::string& id);

}  // namespace tunefork::space
