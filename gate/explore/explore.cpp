#include "gate/explore/explore.h"

#include <fmt/ranges.h>

#include <climits>

#include "base/interruption.h"
#include "base/text.h"
#include "engine/run.h"
#include "gate/explore/defect_log.h"
#include "records/waiver.h"
#include "suites/space/draws.h"

namespace tunefork {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int most_draws_in_vain = 3000;
constexpr int draws_planned_for = 300;
constexpr std::chrono::minutes time_to_end_shrinking(1);

Case explored(const space::Point& point) { return space::case_at("explore", point); }

class Explorer {
 public:
  Explorer(Engine& engine, const Exploration& search)
      : engine_(engine),
        search_(search),
        draws_(search.seed),
        log_([this](const space::Point& point) { return symptoms_at(point); }, search.waivers) {}

  ExplorationNotes run() {
    space::Draws sample(search_.seed);
    std::vector<Case> cases(draws_planned_for);
    std::ranges::generate(cases, [&] { return explored(sample.next()); });
    std::ranges::transform(search_.given, std::back_inserter(cases), explored);
    engine_.plan_for(cases);
    start_ = Clock::now();
    in_lanes(engine_.lanes(), engine_.lanes(), [&](std::size_t) {
      while (const std::optional<space::Point> point = next()) try_out(*point);
    });
    if (drawn_ == 0 && unsupported_ == 0 && !search_.globs.empty() && !interrupted() && !is_late({}))
      throw BadInput(
          fmt::format("no job that explore draws matches '{}'. Its ids are "
                      "explore/SETTINGS/model/method/layout, and docs/exploring.md lists the values",
                      fmt::join(search_.globs, "' or '")));
    return account();
  }

 private:
  bool is_late(Clock::duration grace) const {
    return search_.time && Clock::now() - start_ > *search_.time + grace;
  }

  std::optional<space::Point> next() {
    const std::scoped_lock lock(drawing_);
    for (int in_vain = 0; in_vain < most_draws_in_vain; ++in_vain) {
      if (drawn_ >= search_.jobs.value_or(INT_MAX) || interrupted() || (drawn_ > 0 && is_late({}))) break;
      const bool is_given = taken_ < search_.given.size();
      if (!is_given && !search_.given.empty() && search_.globs.empty()) break;
      space::Point point = is_given ? search_.given[taken_++] : draws_.next();
      const Case entry = explored(point);
      const auto matches = [&](const std::string& glob) { return glob_matches(glob, entry.id); };
      if (!is_given && !search_.globs.empty() && std::ranges::none_of(search_.globs, matches)) continue;
      if (const std::optional<Verdict> lacking = engine_.lacks(entry.job)) {
        ++unsupported_;
        if (reasons_.insert(lacking->summary).second) report(engine_.run_case(entry));
        continue;
      }
      ++drawn_;
      if (ranks(entry.job.layout) > 1) ++on_several_ranks_;
      return point;
    }
    return std::nullopt;
  }

  // Once the time is up, nothing more is found to fail, and so shrinking ends where it is.
  std::set<Symptom> symptoms_at(const space::Point& point) {
    if (interrupted()) return {};
    if (is_late(time_to_end_shrinking)) {
      cut_short_ = true;
      return {};
    }
    return symptoms_of(engine_.run_case(explored(point), search_.plugin, Inquiry::none).result.verdict);
  }

  void report(RanCase ran) {
    const std::scoped_lock lock(telling_);
    if (!interrupted()) search_.on_finding(ran);
  }

  void try_out(const space::Point& point) {
    RanCase ran = engine_.run_case(explored(point), search_.plugin, Inquiry::none);
    if (interrupted()) return;  // which has reached the ranks too
    const std::set<Symptom> symptoms = symptoms_of(ran.result.verdict);
    {
      const std::scoped_lock lock(telling_);
      if (!symptoms.empty()) ++failed_;
      search_.on_job(ran, ++ended_);
    }
    for (const space::Point& smallest : log_.account_for(point, symptoms)) {
      RanCase again = engine_.run_case(explored(smallest), search_.plugin);
      // A failure that comes and goes must not end as a pass.
      if (symptoms_of(again.result.verdict).empty()) {
        again = ran;
        again.result.verdict.notes.push_back(fmt::format(
            "{} failed like this once, and passed when it was run again.", explored(smallest).id));
      }
      report(std::move(again));
    }
  }

  ExplorationNotes account() const {
    ExplorationNotes searched;
    const std::vector<DefectLog::Entry> entries = log_.entries();
    for (const auto& [smallest, jobs, example] : entries) {
      searched.notes[explored(smallest).id] = fmt::format(
          "{} came down to this one. The first was {}.", counted(jobs, "explored job"), explored(example).id);
    }
    searched.summary = fmt::format(
        "Explored {} with seed {} in {:.1f} minutes, {} of them on several ranks.", counted(ended_, "job"),
        search_.seed, std::chrono::duration<double>(Clock::now() - start_).count() / 60, on_several_ranks_);
    if (search_.given.empty() && search_.globs.empty() && !interrupted())
      searched.summary +=
          fmt::format(" They tried {} of three settings.", counted(draws_.triples(), "combination"));
    if (failed_ > 0) {
      searched.summary += fmt::format(" {} did not pass, and the report has the {} that they came down to.",
                                      failed_, counted(std::ssize(entries), "smallest job"));
    } else if (ended_ > 0) {
      searched.summary += " All passed.";
    }
    if (unsupported_ > 0)
      searched.summary += fmt::format(" {} more were drawn that cannot run here.", unsupported_);
    if (ended_ < search_.jobs.value_or(0) && !search_.globs.empty() && !interrupted() && !is_late({}))
      searched.summary +=
          " That is fewer than were asked for, since so few of the jobs that it draws match --case.";
    if (cut_short_) searched.summary += " The time ran out before the last were as small as they can be.";
    return searched;
  }

  Engine& engine_;
  const Exploration& search_;
  Clock::time_point start_;

  std::mutex drawing_;
  space::Draws draws_;
  std::size_t taken_ = 0;  // of those that are given
  int drawn_ = 0;
  int on_several_ranks_ = 0;
  int unsupported_ = 0;
  std::set<std::string> reasons_;  // for being unsupported

  std::mutex telling_;
  int ended_ = 0;
  int failed_ = 0;

  DefectLog log_;
  std::atomic<bool> cut_short_ = false;
};

}  // namespace

ExplorationNotes explore(Engine& engine, const Exploration& search) { return Explorer(engine, search).run(); }

}  // namespace tunefork
