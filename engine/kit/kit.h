// Reads a kit. It holds its cases whole, so a later release judges it by its own jobs and not by new ones.
#pragma once

#include "engine/devices.h"
#include "engine/job_plan.h"
#include "engine/kit/pack.h"

namespace tunefork {

struct KitCase {
  Case entry;  // its job has the kit's seed
  std::vector<Place> places;
  JobPlan plan;
};

// Cases that share files and jobs, and so are recorded together.
struct KitGroup {
  std::string name;
  bool large = false;
};

struct Kit {
  fs::path folder;
  std::string id;  // the SHA-256 of kit.json, which holds that of every other file
  KitRequest request;
  std::vector<std::string> cases;  // ids, in the order of the reports
  std::vector<KitGroup> groups;
};

// Throws BadInput, saying why, unless it is a kit of a known schema whose every file is as it was packed.
Kit open_kit(const fs::path& folder);

// The names that its kit.json lists. Throws BadInput if there is no such list.
std::vector<std::string> files_of_kit(const fs::path& folder);

// Puts the group's files into the empty folder `work`, where its jobs' paths then lead. Throws BadInput.
std::vector<KitCase> lay_out(const Kit& kit, const KitGroup& group, const fs::path& work);

}  // namespace tunefork
