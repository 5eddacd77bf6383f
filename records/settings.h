// Every setting of a job, declared once: its key in job files, its name in ids, the values worth trying, and
// what it needs of a stack.
#pragma once

#include "records/feature.h"
#include "records/job_field.h"

namespace tunefork {

struct JobSetting {
  std::string name;
  JobField field;
  std::vector<nlohmann::json> values;    // but for the default. None if only a suite can choose one.
  Needs (*needs)(const Job&) = nullptr;  // asked only if the job has another value than the default
};

const std::vector<JobSetting>& job_settings();

// "attention=eager", or "drop-last" for a switch that is on.
std::string id_of(const JobSetting& setting, const nlohmann::json& value);

// What the job's settings need. The reference says what its model, adapter and optimizer do.
Needs needs_of_settings(const Job& job);

}  // namespace tunefork
