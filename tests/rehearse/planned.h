// A job as rehearse reads it, from files that a test writes.
#pragma once

#include <gtest/gtest.h>

#include "base/places.h"
#include "judge/claims.h"
#include "rehearse/scaled_down/effects.h"

namespace tunefork {

class Planned : public testing::Test {
 protected:
  std::string file(const std::string& name, const std::string& text) const {
    write_file(folder.path() / name, text);
    return folder.path() / name;
  }

  ScaledDownJob plan(const std::string& text, std::optional<std::int64_t> rows = 1000) {
    launch = read_launch(file("job", text), {});
    return plan_of(launch, *catalogued_model("llama-2-7b"), {.rows = rows}, {});
  }

  // As if each claim of each case had held, until `change` says otherwise.
  ScaledDownJob judged(const std::string& text, const std::function<void(CaseResult&)>& change = {}) {
    ScaledDownJob planned = plan(text);
    std::vector<RehearsedCase> cases;
    for (const Take& take : takes_of(planned)) {
      RehearsedCase& ran = cases.emplace_back(take.aspect, scaled_down_case(planned, take, 0).job);
      ran.result.verdict.outcome = Outcome::pass;
      for (const Claim claim : claims_of(ran.job))
        ran.result.verdict.claims.push_back({name(claim), Outcome::pass});
      if (change) change(ran.result);
    }
    mark_effects(planned, cases, launch.settings);
    return planned;
  }

  std::vector<std::string> settings_that_are(Standing standing) const {
    std::vector<std::string> names;
    for (const SettingResult& setting : launch.settings.standings()) {
      if (setting.standing == standing) names.push_back(setting.name);
    }
    return names;
  }

  SettingResult setting(const std::string& name) const {
    for (const SettingResult& result : launch.settings.standings()) {
      if (result.name == name) return result;
    }
    throw std::out_of_range(name + " is not listed");
  }

  ScratchFolder folder;
  Launch launch;
};

}  // namespace tunefork
