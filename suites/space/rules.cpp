#include "suites/space/rules.h"

#include <algorithm>

#include "base/process.h"
#include "suites/space/rule_table.h"

namespace tunefork::space {
namespace {

AnyOf any_of(const std::string& ids) {
  std::map<int, std::uint32_t> masks;
  for (const std::string& id : words(ids)) {
    const int axis = axis_named(id);
    if (axis >= 0 && std::ranges::count(axes()[axis].values, id, &Value::id) == 0) {
      masks[axis] |= ~std::uint32_t{1};
    } else {
      const Choice choice = choice_named(id);
      masks[choice.axis] |= std::uint32_t{1} << choice.value;
    }
  }
  return {{masks.begin(), masks.end()}};
}

const std::vector<Rule>& rules() {
  static const std::vector<Rule> all = [] {
    std::vector<Rule> read;
    for (const bool crashes : {false, true}) {
      for (const WrittenRule& written : crashes ? known_crashes() : exclusions()) {
        Rule& rule = read.emplace_back(Rule{{}, any_of(written.unless), written.why, crashes});
        std::ranges::transform(written.when, std::back_inserter(rule.when), any_of);
      }
    }
    return read;
  }();
  return all;
}

bool has(std::uint32_t mask, int value) { return ((mask >> value) & 1U) != 0; }

// Each is a step toward meeting the rule.
std::vector<Choice> ways_out(const Rule& rule, const Draft& draft) {
  std::vector<Choice> ways;
  const auto add = [&](int axis, std::uint32_t mask) {
    for (int value = 1; !draft.settled[axis] && value < std::ssize(axes()[axis].values); ++value) {
      if (has(mask, value)) ways.push_back({axis, value});
    }
  };
  for (const auto& [axis, mask] : rule.unless.masks) add(axis, mask);
  for (const AnyOf& condition : rule.when) {
    for (const auto& [axis, mask] : condition.masks) {
      if (has(mask, draft.point[axis])) add(axis, ~mask);
    }
  }
  return ways;
}

}  // namespace

bool AnyOf::holds(const Point& point) const {
  return std::ranges::any_of(masks, [&](const auto& own) { return has(own.second, point[own.first]); });
}

const Rule* broken_rule(const Point& point, Crashes crashes) {
  for (const Rule& rule : rules()) {
    if (rule.is_crash && crashes == Crashes::allowed) break;
    if (std::ranges::all_of(rule.when, [&](const AnyOf& own) { return own.holds(point); }) &&
        !rule.unless.holds(point))
      return &rule;
  }
  return nullptr;
}

std::vector<std::string> choices_behind(const Rule& rule, const Point& point) {
  std::vector<std::string> ids;
  for (const AnyOf& condition : rule.when) {
    for (const auto& [axis, mask] : condition.masks) {
      if (has(mask, point[axis])) ids.push_back(id_of({axis, point[axis]}));
    }
  }
  return ids;
}

std::optional<Draft> with(Draft draft, std::initializer_list<Choice> choices, Crashes crashes,
                          Random* random) {
  for (const auto [axis, value] : choices) {
    if (draft.settled[axis] && draft.point[axis] != value) return std::nullopt;
    draft.point[axis] = value;
    draft.settled[axis] = true;
  }
  const Rule* rule = broken_rule(draft.point, crashes);
  if (rule == nullptr) return draft;
  std::vector<Choice> ways = ways_out(*rule, draft);
  if (random != nullptr && !ways.empty())
    std::ranges::rotate(ways, ways.begin() + random->between(0, std::ssize(ways)));
  for (const Choice& way : ways) {
    if (std::optional<Draft> mended = with(draft, {way}, crashes, random)) return mended;
  }
  return std::nullopt;
}

Point without(Point point, int axis) {
  point[axis] = 0;
  while (const Rule* rule = broken_rule(point, Crashes::allowed)) {
    // The plain job breaks no rule, so one of these is not plain.
    const std::vector<std::string> ids = choices_behind(*rule, point);
    const auto is_chosen = [](const std::string& id) { return choice_named(id).value != 0; };
    point[choice_named(*std::ranges::find_if(ids, is_chosen)).axis] = 0;
  }
  return point;
}

bool blunts(const Choice& choice) {
  static const AnyOf all = any_of(blunting);
  return std::ranges::any_of(
      all.masks, [&](const auto& own) { return own.first == choice.axis && has(own.second, choice.value); });
}

std::string why_left_out(const std::string& id) {
  const std::string axis = id.substr(0, id.find('='));
  for (const auto& [ids, why] : left_out()) {
    if (std::ranges::any_of(words(ids), [&](const std::string& own) { return own == id || own == axis; }))
      return why;
  }
  return "";
}

}  // namespace tunefork::space
