// The packages and APIs that a stack has, and those that a job needs. The drivers' probes.py names them.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "fixtures/model_types.h"
#include "records/feature.h"
#include "records/job.h"
#include "records/verdict.h"

namespace tunefork {

Needs features_needed(const Job& job);

class Features {
 public:
  // From the JSON of a worker's greeting.
  explicit Features(const std::string& greeting);

  // Throws CannotJudge if the probe for it raised.
  bool has(const Feature& feature) const;
  ModelTypes model_types() const;

  // Nothing if the stack has all that the job needs. The job is `unsupported` only for what is absent: what
  // is installed and does not import is a crash, and any other probe that raised is an error.
  std::optional<Verdict> verdict_before(const Job& job) const;

 private:
  // Null unless looking for it raised.
  const Verdict* broken(const Feature& feature) const;

  std::set<std::string> present_;
  std::map<std::string, Verdict> broken_;
};

}  // namespace tunefork
