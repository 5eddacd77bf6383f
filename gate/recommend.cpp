#include "gate/recommend.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <limits>
#include <set>

#include "base/errors.h"
#include "stacks/releases.h"
#include "stacks/resolution.h"

namespace tunefork {
namespace {

using Set = std::map<std::string, std::string>;  // a version of each package

constexpr int hopeless = std::numeric_limits<int>::max();  // the score of a set that cannot be judged

class Search {
 public:
  Search(const StackRequest& constraints, const Choices& choices, const Trial& trial, int most_tries)
      : constraints_(constraints), choices_(choices), trial_(trial), most_tries_(most_tries) {}

  Recommendation run() {
    for (const std::string& package : choices_.packages) best_[package] = release(package, 0)->version;
    try_set(best_);
    for (const std::string& package : choices_.packages) {
      if (score(best_) > 0) step_back(package);
    }
    // Defects come and go, so a release that the strides passed over may well be sound.
    for (const std::string& package : choices_.packages) {
      for (int age = 0; score(best_) > 0 && may_try() && release(package, age); ++age)
        adopt_if_better(with(package, age));
    }
    for (const std::string& package : choices_.packages) {
      if (score(best_) == 0) catch_up(package);
    }
    if (score(best_) == hopeless) return {.tries = tries()};
    return {results_.at(best_), failing(results_.at(best_)), tries()};
  }

 private:
  int tries() const { return static_cast<int>(results_.size()); }
  bool may_try() const { return tries() < most_tries_; }

  // The allowed release that has `age` newer ones.
  std::optional<Release> release(const std::string& package, int age) {
    auto& known = releases_[package];
    while (std::ssize(known) <= age && (known.empty() || known.back()))
      known.push_back(choices_.newest(package, known.empty() ? "" : known.back()->version, ""));
    return age < std::ssize(known) ? known[age] : std::nullopt;
  }

  // The best set with another release. The others follow the first package into its time, since newer
  // companions break old releases.
  Set with(const std::string& package, int age) {
    Set set = best_;
    const Release chosen = *release(package, age);
    set[package] = chosen.version;
    if (package != choices_.packages.front() || chosen.uploaded.empty()) return set;
    for (auto& [other, version] : set) {
      if (other != package) version = of_the_day(other, chosen.uploaded.substr(0, 10));
    }
    return set;
  }

  // Or the oldest that is allowed, if all are newer than the day.
  std::string of_the_day(const std::string& package, const std::string& day) {
    if (const auto then = choices_.newest(package, "", day)) return then->version;
    int age = 0;
    while (release(package, age + 1)) ++age;
    return release(package, age)->version;
  }

  void try_set(const Set& set) {
    if (results_.contains(set) || !may_try()) return;
    StackRequest request = constraints_;
    std::vector<std::string> pins;
    for (const auto& [package, version] : set) {
      // conda-forge's CPU builds of torch trail the index.
      request.pins.push_back(fmt::format("{}{}{}", package, package == "torch" ? "<=" : "==", version));
      pins.push_back(fmt::format("{} {}", package, version));
    }
    request.name = fmt::to_string(fmt::join(pins, ", "));
    const StackResult& result = results_[set] = trial_(request);
    for (const CaseResult& entry : result.cases) {
      if (has_run(entry.verdict.outcome)) supported_.insert(entry.id);
    }
  }

  std::vector<CaseResult> failing(const StackResult& result) const {
    std::vector<CaseResult> cases;
    std::ranges::copy_if(result.cases, std::back_inserter(cases), [&](const CaseResult& entry) {
      // Where no set has run any case, none has passed.
      return entry.verdict.outcome != Outcome::pass && !entry.waived &&
             (supported_.empty() || supported_.contains(entry.id));
    });
    return cases;
  }

  int score(const Set& set) const {
    if (!results_.contains(set) || !unjudged(results_.at(set)).empty()) return hopeless;
    return static_cast<int>(failing(results_.at(set)).size());
  }

  void adopt_if_better(const Set& set) {
    try_set(set);
    if (score(set) < score(best_)) best_ = set;
  }

  // Goes back through the package's releases in growing strides, as far as the oldest or two that cannot be
  // judged.
  void step_back(const std::string& package) {
    int lost = 0;
    for (int age = 0; score(best_) > 0 && may_try() && lost < 2; age = std::max(age + 1, 2 * age - 2)) {
      const bool beyond = !release(package, age);
      while (!release(package, age)) --age;
      const Set set = with(package, age);
      adopt_if_better(set);
      lost = score(set) == hopeless && score(best_) != hopeless ? lost + 1 : 0;
      if (beyond) break;
    }
  }

  // From a set that passes: the package's newest release if that passes too, or else the newest that halving
  // the gap finds.
  void catch_up(const std::string& package) {
    int passing = 0;
    while (release(package, passing) && release(package, passing)->version != best_.at(package)) ++passing;
    if (!release(package, passing)) return;
    const bool leads = package == choices_.packages.front();
    for (int failed = -1; passing - failed > 1;) {
      int age = failed < 0 ? 0 : (failed + passing) / 2;
      // What the strides have shown costs nothing.
      for (int tried = failed + 1; leads && tried < passing; ++tried) {
        if (results_.contains(with(package, tried))) age = tried;
      }
      const Set set = with(package, age);
      try_set(set);
      if (!results_.contains(set)) return;
      if (score(set) == 0) best_ = set;
      (score(set) == 0 ? passing : failed) = age;
    }
  }

  const StackRequest& constraints_;
  const Choices& choices_;
  const Trial& trial_;
  int most_tries_;
  std::map<std::string, std::vector<std::optional<Release>>> releases_;  // newest first; unset ends a list
  std::map<Set, StackResult> results_;
  std::set<std::string> supported_;  // by any set so far
  Set best_;
};

}  // namespace

Choices choices_within(const StackRequest& constraints, const fs::path& folder) {
  if (constraints.form == Form::environment)
    throw BadInput(
        "an environment leaves nothing to choose; give constraints, such as 'transformers>=4.50 "
        "torch==2.5.1'");
  const Recipe recipe = write_recipe(constraints, false, folder);
  const Releases named = resolve_recipe(recipe, false, false).wanted;
  using Question = std::tuple<std::string, std::string, std::string>;
  Choices choices{
      .newest = [recipe, known = std::map<Question, std::optional<Release>>()](
                    const std::string& package, const std::string& below, const std::string& day) mutable {
        const auto [answer, is_new] = known.try_emplace({package, below, day});
        if (is_new) answer->second = newest_allowed(recipe, package, below.empty() ? "" : "<" + below, day);
        return answer->second;
      }};
  for (const std::string package : libraries_under_test) {
    const bool always_there = package == "transformers" || package == "accelerate" ||
                              (package == "peft" && constraints.form == Form::pins);
    const bool from_index =
        !named.contains(package) || (named.at(package).origin.empty() && named.at(package).folder.empty());
    const bool listed = named.contains(package) || std::ranges::count(constraints.pins, package) > 0;
    if ((!always_there && !listed) || !from_index || comes_from_conda(recipe, package)) continue;
    const std::optional<Release> newest = choices.newest(package, "", "");
    if (!newest) throw CannotJudge(fmt::format("the constraints allow no release of {}", package));
    if (is_yanked(package, newest->version))
      throw CannotJudge(
          fmt::format("the constraints allow only {} {}, which was yanked", package, newest->version));
    choices.packages.push_back(package);
  }
  return choices;
}

Recommendation recommend(const StackRequest& constraints, const Choices& choices, const Trial& trial,
                         int most_tries) {
  return Search(constraints, choices, trial, most_tries).run();
}

}  // namespace tunefork
