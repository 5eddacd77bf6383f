#include "gate/bisect.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "records/verdict_change.h"
#include "stacks/pins.h"
#include "stacks/requirements.h"

namespace tunefork {
namespace {

bool ran(const CaseResult& result) { return has_run(result.verdict.outcome); }

// A release that lacks a case which both ends ran could be on either side.
std::string unfit(const StackResult& result, const StackResult& from, const StackResult& to) {
  if (std::string reason = unjudged(result); !reason.empty()) return reason;
  for (std::size_t i = 0; i < result.cases.size(); ++i) {
    if (ran(from.cases.at(i)) && ran(to.cases.at(i)) && !ran(result.cases[i]))
      return result.cases[i].id + " is unsupported";
  }
  return "";
}

// Says so if `end` lacks a case that the other end ran, since that is no difference in training.
std::string lacking(const StackResult& other, const StackResult& end, const std::string& version) {
  const std::string reason = unfit(end, other, other);
  return reason.empty() ? "" : fmt::format(", but {} on {}", reason, version);
}

// Of the releases strictly between the two that have not been skipped, the nearest to the middle.
std::optional<int> next_between(int alike, int different, const std::set<int>& skipped) {
  std::optional<int> best;
  const auto distance = [&](int index) { return std::abs(2 * index - alike - different); };
  for (int index = alike + 1; index < different; ++index) {
    if (!skipped.contains(index) && (!best || distance(index) < distance(*best))) best = index;
  }
  return best;
}

}  // namespace

bool differ(const StackResult& one, const StackResult& other) {
  const auto is_worse = [](const CaseResult& before, const CaseResult& after) {
    const VerdictChange change = change_from(before, after.verdict);
    return !change.worse.empty() || !change.new_causes.empty();
  };
  const auto alike = [&](const CaseResult& a, const CaseResult& b) {
    return !ran(a) || !ran(b) || (!is_worse(a, b) && !is_worse(b, a));
  };
  return !std::ranges::equal(one.cases, other.cases, alike);
}

StackRequest with_release(const Stack& base, const std::string& package, const std::string& version) {
  std::vector<std::string> pins = exact_pins(base.packages);
  std::erase_if(pins, [&](const std::string& pin) { return package_of(pin) == package; });
  pins.push_back(fmt::format("{}=={}", package, version));
  StackRequest request{.name = fmt::format("{} {}", package, version)};
  for (std::string& pin : pins) {
    if (package_of(pin) != package && base.origins.contains(package_of(pin)))
      pin = base.origins.at(package_of(pin));
    request.argument += (request.argument.empty() ? "" : " ") + pin;
  }
  request.pins = std::move(pins);
  for (const auto& [name, held] : base.packages) {
    if (name != "python" && !is_under_test(name) && name != package)
      request.held[name] = release_of(name, held);
  }
  return request;
}

Boundary bisect(const std::vector<std::string>& versions,
                const std::function<StackResult(const std::string&)>& run, const Progress& progress) {
  int alike = 0;
  int different = static_cast<int>(versions.size()) - 1;
  std::map<int, StackResult> results;
  for (const int end : {alike, different}) {
    if (const std::string reason = unjudged(results[end] = run(versions[end])); !reason.empty())
      return {fmt::format("{} cannot be judged: {}", versions[end], reason), false};
  }
  const StackResult& from = results[alike];
  const StackResult& to = results[different];
  if (!differ(from, to))
    return {fmt::format("{} and {} give the same outcomes and causes{}", versions.front(), versions.back(),
                        lacking(from, to, versions.back()) + lacking(to, from, versions.front()))};

  std::set<int> skipped;
  while (const std::optional<int> next = next_between(alike, different, skipped)) {
    const StackResult& result = results[*next] = run(versions[*next]);
    if (const std::string reason = unfit(result, from, to); !reason.empty()) {
      progress(fmt::format("Skipping {}: {}", versions[*next], reason));
      skipped.insert(*next);
    } else {
      (differ(from, result) ? different : alike) = *next;
    }
  }
  for (const int side : {alike, different}) {
    const StackResult again = run(versions[side]);
    if (!unfit(again, from, to).empty() || differ(again, results[side]))
      return {fmt::format("{} gave another result when it was run again", versions[side])};
  }
  return {.last_alike = versions[alike],
          .suspects = {versions.begin() + alike + 1, versions.begin() + different + 1},
          .before = results[alike],
          .after = results[different]};
}

}  // namespace tunefork
