// A job as rehearse reads it, from files that a test writes.
#pragma once

#include <gtest/gtest.h>

#include "records/places.h"
#include "rehearse/twin/plan.h"

namespace tunefork {

class Planned : public testing::Test {
 protected:
  std::string file(const std::string& name, const std::string& text) const {
    write_file(folder.path() / name, text);
    return folder.path() / name;
  }

  JobPlan plan(const std::string& text, std::optional<std::int64_t> rows = 1000) {
    launch = read_launch(file("job", text), {});
    return plan_of(launch, *catalogued_model("llama-2-7b"), {.rows = rows}, {});
  }

  std::vector<std::string> settings_that_are(Standing standing) const {
    std::vector<std::string> names;
    for (const SettingResult& setting : launch.settings.ledger()) {
      if (setting.standing == standing) names.push_back(setting.name);
    }
    return names;
  }

  ScratchFolder folder;
  Launch launch;
};

}  // namespace tunefork
