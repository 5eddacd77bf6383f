// Which points of the space are jobs worth running, and how to get from one that is not to one that is.
#pragma once

#include <optional>

#include "suites/space/space.h"

namespace tunefork::space {

// Any of some values. In rule_table.cpp it is their ids, in which an axis's name stands for all but its plain
// one.
struct AnyOf {
  std::vector<std::pair<int, std::uint32_t>> masks;  // an axis, and a bit for each of its values

  bool holds(const Point& point) const;
};

// A point breaks it if all of `when` hold, and `unless` does not.
struct Rule {
  std::vector<AnyOf> when;
  AnyOf unless;
  std::string why;
  bool is_crash = false;  // the job is a sound one, of which a known defect would hide all the rest
};

enum class Crashes { allowed, avoided };

// The first, or null.
const Rule* broken_rule(const Point& point, Crashes crashes);
// The ids of the point's values that make the rule apply.
std::vector<std::string> choices_behind(const Rule& rule, const Point& point);

// A point that is being put together.
struct Draft {
  Point point = plain_point();
  std::vector<bool> settled = std::vector<bool>(point.size());
};

// The draft with these choices, and with whatever the rules then need of the axes that are not settled.
// Nothing if they allow none. `random` chooses among the ways to meet a rule; without it the simplest is
// taken.
std::optional<Draft> with(Draft draft, std::initializer_list<Choice> choices, Crashes crashes,
                          Random* random = nullptr);

// The point with that axis at its plain value, and without the choices that depend on it.
Point without(Point point, int axis);

// Whether the choice keeps the judge from holding the gradients to fp32's tolerance.
bool blunts(const Choice& choice);

// Why a declared value is in no generated case. Empty if it is.
std::string why_left_out(const std::string& id);

}  // namespace tunefork::space
