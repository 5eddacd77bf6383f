#include "engine/features.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <vector>

#include "base/errors.h"
#include "base/process.h"
#include "records/obstacles.h"
#include "records/settings.h"
#include "reference/adapter.h"
#include "reference/alignment.h"
#include "reference/model.h"
#include "reference/optimizer.h"

namespace tunefork {

Needs features_needed(const Job& job) {
  const Adapter& adapter = adapter_of(job.adapter);
  Needs needs = needs_among({{!job.shape.id.empty(), Feature::head(job.objective.head, job.shape.type)},
                             {job.shape.rotary_scaling.has_value(), Api::llama3_rotary_scaling},
                             {!adapter.config_class.empty(), Feature::package("peft")}});
  const auto add = [&](const Needs& more) { needs.insert(needs.end(), more.begin(), more.end()); };
  add(model_of(job.shape).needs);
  add(needs_of_settings(job));
  add(alignment_needs(job));
  if (job.kernels.liger == Liger::preference_loss)
    add({Feature::in_trl(alignment_of(job.alignment.objective).name + "Config", "loss of Liger")});
  for (const auto own : {adapter.needs, optimizer_of(job.optimizer).needs}) {
    if (own != nullptr) add(own(job));
  }
  return needs;
}

namespace {

Unsupported for_want_of(const Feature& feature, const Job& job) {
  switch (feature.kind) {
    case Feature::Kind::package: return {Obstacle::package_absent, feature.name};
    case Feature::Kind::model_type:
      // An old release lacks hundreds of types, which then share one reason.
      if (has_own_oracle(job)) return {Obstacle::api_absent, noun_for(job.objective.head) + " of this type"};
      break;
    case Feature::Kind::api: break;
  }
  return {Obstacle::api_absent, feature.name};
}

Verdict verdict_on_probe(const std::string& feature, const nlohmann::json& raised) {
  const std::string module = raised.at("module");
  const std::string exception = raised.at("exception");
  Verdict verdict{.traceback = raised.at("traceback")};
  if (module.empty()) {
    verdict.summary = fmt::format("Cannot judge: asking the stack for {} raised {}", feature, exception);
    return verdict;
  }
  verdict.outcome = Outcome::crash;
  verdict.summary = fmt::format("{} is installed and does not import: {}", module, exception);
  verdict.causes = {unexplained};
  verdict.claims = {{"finishes", verdict.outcome, verdict.summary, verdict.causes}};
  return verdict;
}

}  // namespace

Features::Features(const std::string& greeting) {
  const nlohmann::json said = nlohmann::json::parse(greeting);
  said.at("features").get_to(present_);
  for (const auto& [feature, raised] : said.at("broken").items())
    broken_[feature] = verdict_on_probe(feature, raised);
}

const Verdict* Features::broken(const Feature& feature) const {
  const auto found = broken_.find(feature.probe);
  return found == broken_.end() ? nullptr : &found->second;
}

bool Features::has(const Feature& feature) const {
  if (const Verdict* verdict = broken(feature))
    throw CannotJudge(
        fmt::format("asking the stack for {} raised {}", feature.probe, last_lines(verdict->traceback, 1)));
  return present_.contains(feature.name);
}

ModelTypes Features::model_types() const {
  ModelTypes types;
  for (const std::string& feature : present_) {
    const std::string type = feature.substr(feature.rfind(' ') + 1);
    for (const ListedHead& listed : listed_heads) {
      if (feature == Feature::head(listed.head, type).name) types.by_head[listed.head].push_back(type);
    }
  }
  return types;
}

std::optional<Verdict> Features::verdict_before(const Job& job) const {
  for (const Feature& feature : features_needed(job)) {
    if (const Verdict* verdict = broken(feature)) return *verdict;
    if (!present_.contains(feature.name)) return not_run(for_want_of(feature, job));
  }
  return std::nullopt;
}

}  // namespace tunefork
