// The different ways in which explored jobs have failed, each as its smallest job.
#pragma once

#include <deque>
#include <mutex>

#include "gate/explore/symptom.h"
#include "records/results.h"
#include "suites/space/space.h"

namespace tunefork {

// Any number of threads may use it.
class DefectLog {
 public:
  using Run = std::function<std::set<Symptom>(const space::Point&)>;

  // The explored cases that `waivers` name are tried before any shrinking, which they often spare.
  DefectLog(Run run, const std::vector<Waiver>& waivers);

  struct Entry {
    space::Point smallest;
    int jobs = 0;          // that were drawn and came down to it
    space::Point example;  // the first of them
  };

  // Traces each symptom of a failed job to its smallest job, and returns those that no job came down to
  // before.
  std::vector<space::Point> account_for(const space::Point& point, const std::set<Symptom>& symptoms);

  std::vector<Entry> entries() const;

 private:
  // A small job that is known to show a symptom, and the smallest that it comes down to.
  struct Shortcut {
    Symptom symptom;
    space::Point small;
    space::Point smallest;
  };

  bool shows(const space::Point& point, const Symptom& symptom);
  space::Point smallest_for(const space::Point& point, const Symptom& symptom);

  Run run_;
  std::multimap<std::string, space::Point> waived_;  // by cause
  mutable std::mutex mutex_;
  std::vector<Shortcut> shortcuts_;
  std::vector<Entry> entries_;
  std::map<space::Point, std::set<Symptom>> recent_;
  std::deque<space::Point> oldest_first_;
};

}  // namespace tunefork
