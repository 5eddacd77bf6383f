#include "gate/bisect.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/versions.h"
#include "cli/recorder.h"
#include "reports/gate_wording.h"
#include "stacks/pins.h"
#include "stacks/releases.h"
#include "stacks/requirements.h"

namespace tunefork {
namespace {

void check_version(const std::string& version) {
  if (version.empty() || std::isdigit(static_cast<unsigned char>(version[0])) == 0 ||
      version.find_first_not_of("0123456789.abcdeoprstv") != std::string::npos)
    throw BadInput(fmt::format("'{}' is no version such as 4.46.2", version));
}

// The stacks that may supply the other packages. What pins leave open is of the time of either end.
std::vector<StackRequest> bases_of(const RunOptions& options, const std::string& package,
                                   const std::vector<std::string>& ends) {
  StackRequest given = options.stacks.empty() ? StackRequest{} : requests_of(options).front();
  if (given.form != Form::pins) return {given};
  std::erase_if(given.pins, [&](const std::string& pin) { return package_of(pin) == package; });
  std::vector<StackRequest> bases;
  for (const std::string& version : ends) {
    StackRequest& base = bases.emplace_back(given);
    base.pins.push_back(fmt::format("{}=={}", package, version));
    base.name = fmt::format("{} {}", package, version);
  }
  return bases;
}

void print_answer(const std::string& package, const Boundary& boundary) {
  const Results pair{.stacks = {boundary.before, boundary.after}};
  const Changes changes = changes_of(pair);
  fmt::print("\nFrom {} {} to {}:\n", package, boundary.last_alike, boundary.suspects.back());
  for (const CaseChange& change : changes.cases) {
    if (differ({.cases = {*change.baseline}}, {.cases = {*change.candidate}}))
      fmt::print("  {}: {}\n", change.id, words_of(change));
  }
  for (const PackageChange& change : changes.packages) {
    if (change.package != package) fmt::print("  With it: {}\n", words_of(change));
  }
  if (boundary.suspects.size() == 1)
    return fmt::print("The first release that differs is {} {}\n", package, boundary.suspects.back());
  fmt::print(
      "The answer is a range, as some releases cannot be judged. The first that differs is one of {} {}\n",
      package, fmt::join(boundary.suspects, ", "));
}

}  // namespace

int bisect_verb(const std::string& named, const std::string& from, const std::string& to,
                const RunOptions& options) {
  const std::string package = package_of(named);
  if (package.size() != named.size() || package.empty() || package == "python")
    throw BadInput(fmt::format("'{}' is no package of the index", named));
  check_version(from);
  check_version(to);
  const bool forwards = is_older(from, to);
  if (!forwards && !is_older(to, from))
    throw BadInput(fmt::format("{} and {} are the same release; give two that differ", from, to));
  const std::vector<Case> cases = cases_of(options.selection);
  const std::vector<StackRequest> bases =
      bases_of(options, package, forwards ? std::vector{to, from} : std::vector{from, to});
  Recorder recorder(options);

  std::vector<std::string> versions =
      forwards ? releases_between(package, from, to) : releases_between(package, to, from);
  if (!forwards) std::ranges::reverse(versions);
  versions.insert(versions.begin(), from);
  versions.push_back(to);
  tell(fmt::format("Releases of {}: {}", package, fmt::join(versions, ", ")));

  const Trial trial = recorder.trial_of(cases);
  Boundary boundary;
  for (const StackRequest& request : bases) {
    std::optional<Stack> base;
    try {
      base = Engine(request, recorder.settings, {}).runner().stack();
    } catch (const CannotJudge& error) {
      if (boundary.problem.empty()) boundary.problem = error.what();
      continue;
    }
    const auto run = [&](const std::string& version) {
      const bool is_base = base->packages.contains(package) && base->packages.at(package) == version &&
                           !base->sources.contains(package);
      StackRequest release = is_base ? request : with_release(*base, package, version);
      release.name = fmt::format("{} {}", package, version);
      return trial(release);
    };
    boundary = bisect(versions, run, tell);
    // The other end's companions may suit both, unless the pins left none open.
    if (boundary.ends_judged || std::ranges::is_permutation(request.pins, exact_pins(base->packages))) break;
  }
  std::ranges::stable_sort(recorder.results.stacks, is_older,
                           [&](const StackResult& stack) { return stack.name.substr(package.size() + 1); });
  recorder.finish();
  fmt::print("Report: {}\n", (recorder.out / "report.html").string());
  if (!boundary.problem.empty()) throw CannotJudge("there is no answer: " + boundary.problem);
  print_answer(package, boundary);
  return 0;
}

}  // namespace tunefork
