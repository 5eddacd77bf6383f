#include "reports/known/advice.h"

#include <fmt/ranges.h>
#include <re2/re2.h>

#include <algorithm>

#include "base/places.h"
#include "base/text.h"
#include "base/versions.h"
#include "base/yaml.h"
#include "reports/traits.h"

namespace tunefork {
namespace {

using Ids = std::vector<std::string>;

bool has(const Ids& ids, const std::string& id) { return std::ranges::count(ids, id) > 0; }

std::string version_in(const Versions& versions, const std::string& package) {
  const auto found = versions.find(package);
  return found == versions.end() ? "" : found->second.substr(0, found->second.find('+'));
}

std::string link_of(std::string upstream) {
  return RE2::Replace(&upstream, R"(^([\w.-]+/[\w.-]+)#(\d+)$)", R"(https://github.com/\1/issues/\2)")
             ? upstream
             : "";
}

std::vector<Finding> read_findings(const fs::path& path) {
  return read_yaml(path, "a list of findings", {"schema", "findings"}, [](const YAML::Node& root) {
    std::vector<Finding> findings;
    for (const YAML::Node& node : root["findings"]) {
      require_keys(node, "a finding",
                   {"case", "causes", "upstream", "alike", "workaround", "tried_as", "plugin"});
      const auto text = [&](const char* key) { return node[key].as<std::string>(""); };
      findings.push_back({text("case"), texts(node, "causes"), text("upstream") + text("alike"),
                          node["alike"].IsDefined(), text("workaround"),
                          node["tried_as"].as<std::string>(text("case")), text("plugin")});
    }
    return findings;
  });
}

// 2 if it is one of the cases, 1 if it has the suite, the trainer and the strategy of one, and otherwise 0.
int closeness_of(const std::string& id, const Ids& cases) {
  const auto kind = [](const std::string& own) {
    const JobTraits traits = traits_of(own);
    return std::tuple(own.substr(0, own.find('/')), traits.trainer, traits.strategy);
  };
  if (has(cases, id)) return 2;
  return std::ranges::count(cases, kind(id), kind) > 0 ? 1 : 0;
}

bool is_free(const SeenStack& stack, const std::string& id, const std::string& cause) {
  return stack.finished.contains(id) && !has(stack.finished.at(id), cause);
}

// The release is before the fix, and after the last stored one that did not have the defect yet.
bool may_have(const KnownDefect& defect, const Versions& versions, const std::vector<SeenStack>& seen) {
  const std::string own = version_in(versions, defect.package);
  if (own.empty() || (!defect.fixed.empty() && !is_older(own, defect.fixed))) return false;
  return std::ranges::none_of(seen, [&](const SeenStack& stack) {
    const std::string stored = version_in(stack.versions, defect.package);
    return !is_older(stored, own) && is_older(stored, defect.bad) &&
           is_free(stack, defect.case_id, defect.cause);
  });
}

// The libraries that such jobs run.
Ids libraries_of(const Ids& cases) {
  Ids libraries{"transformers", "accelerate", "torch"};
  for (const auto& [library, pattern] : {std::pair{"peft", "/(q?lora|dora|prompt|prefix)/[^/]+$"},
                                         {"deepspeed", R"(/(zero\d|sp\d)[^/]*$)"},
                                         {"trl", R"(^(trl|objectives)/|driver=trl|\bsft\b|-(dpo|kto|grpo)/)"},
                                         {"bitsandbytes", "/qlora/|8bit|paged"},
                                         {"liger-kernel", "liger"}}) {
    const RE2 used(pattern);
    if (std::ranges::any_of(cases, [&](const std::string& id) { return RE2::PartialMatch(id, used); }))
      libraries.emplace_back(library);
  }
  return libraries;
}

struct Candidate {
  std::string transformers;
  std::ptrdiff_t free = 0;       // cases
  std::ptrdiff_t otherwise = 0;  // of those, the ones that fail for another cause
  std::ptrdiff_t still = 0;      // that fail there too, for this cause or by a crash that may hide it
  Ids changes = {};              // "transformers 4.46.3"
};

Candidate candidate_of(const SeenStack& stack, const std::string& cause, const Ids& cases,
                       const Versions& versions) {
  Candidate candidate{version_in(stack.versions, "transformers")};
  Ids freed;
  for (const std::string& id : cases) {
    if (is_free(stack, id, cause)) {
      freed.push_back(id);
      candidate.otherwise += stack.finished.at(id).empty() ? 0 : 1;
    } else if (stack.finished.contains(id) || stack.crashes.contains(id)) {
      ++candidate.still;
    }
  }
  candidate.free = std::ssize(freed);
  for (const std::string& library : libraries_of(freed)) {
    const std::string stored = version_in(stack.versions, library);
    if (!stored.empty() && stored != version_in(versions, library))
      candidate.changes.push_back(fmt::format("{} {}", library, stored));
  }
  return candidate;
}

FreeRelease release_of(const Candidate& best, const Ids& cases, const std::string& own) {
  std::string seen_in =
      (best.free == std::ssize(cases) ? "all" : std::to_string(best.free)) + " of these cases";
  const auto fail = [](std::ptrdiff_t count) {
    return fmt::format("{} fail{}", count, count == 1 ? "s" : "");
  };
  if (best.otherwise > 0) seen_in += fmt::format(", though {} there for another cause", fail(best.otherwise));
  if (best.still > 0) seen_in += fmt::format("; {} there too", fail(best.still));
  if (is_older(best.transformers, own)) seen_in += "; it is older, and may have other defects";
  if (best.changes.empty()) {
    return {"these same releases",
            seen_in + " on tunefork's machine, so look at your devices, patches and other packages"};
  }
  return {fmt::to_string(fmt::join(best.changes, ", ")), seen_in};
}

// Of the stored stacks that are free of it in the most cases, one where some of them pass: the same releases,
// else the next newer, else the next older.
std::vector<FreeRelease> nearest_free(const std::string& cause, const Ids& cases, const Versions& versions,
                                      const std::vector<SeenStack>& seen) {
  std::vector<Candidate> candidates;
  for (const SeenStack& stack : seen) {
    const Candidate candidate = candidate_of(stack, cause, cases, versions);
    if (candidate.free > 0 && candidate.free >= candidate.still &&
        (!candidate.changes.empty() || candidate.still == 0))
      candidates.push_back(candidate);
  }
  if (candidates.empty()) return {};
  const std::string own = version_in(versions, "transformers");
  const auto order = [&](const Candidate& candidate) {
    return std::tuple(candidate.still * 100 / (candidate.still + candidate.free),
                      candidate.otherwise == candidate.free, is_older(candidate.transformers, own));
  };
  const auto is_better = [&](const Candidate& one, const Candidate& other) {
    if (order(one) != order(other)) return order(one) < order(other);
    if (one.transformers == other.transformers) return one.changes.size() < other.changes.size();
    return is_older(one.transformers, own) ? is_older(other.transformers, one.transformers)
                                           : is_older(one.transformers, other.transformers);
  };
  return {release_of(*std::ranges::min_element(candidates, is_better), cases, own)};
}

// Whether a stored run of the release that the catalogue calls fixed, with other libraries, does not bear
// that out.
bool is_in_doubt(const KnownDefect& defect, const std::vector<SeenStack>& seen) {
  return std::ranges::any_of(seen, [&](const SeenStack& stack) {
    return version_in(stack.versions, defect.package) == defect.fixed &&
           (stack.finished.contains(defect.case_id) || stack.crashes.contains(defect.case_id)) &&
           !is_free(stack, defect.case_id, defect.cause);
  });
}

}  // namespace

std::string in_words(const std::vector<FreeRelease>& releases) {
  std::vector<std::string> each;
  each.reserve(releases.size());
  for (const auto& [versions, seen_in] : releases)
    each.push_back(fmt::format("{}, in {}", versions, seen_in));
  return fmt::to_string(fmt::join(each, "; also "));
}

const Knowledge& shipped_knowledge() {
  static const Knowledge knowledge{parse_seen(read_file(resource("reports/known/seen.json"))),
                                   read_defects(resource("fixtures/defects.yml")),
                                   read_findings(resource("reports/known/findings.yml"))};
  return knowledge;
}

Advice advice_on(const std::string& cause, const Ids& cases, const Versions& versions,
                 const Knowledge& knowledge) {
  if (cause == unexplained) return {};
  Advice advice{.free_of_it = nearest_free(cause, cases, versions, knowledge.seen)};
  int best_report = -1;
  const auto consider = [&](const std::string& upstream, int closeness) {
    if (link_of(upstream).empty() || closeness <= best_report) return false;
    best_report = closeness;
    advice.link = link_of(upstream);
    advice.is_only_alike = closeness < 2;
    return true;
  };
  for (const KnownDefect& defect : knowledge.public_defects) {
    if (defect.cause != cause || !may_have(defect, versions, knowledge.seen)) continue;
    const int closeness = closeness_of(defect.case_id, cases);
    if (closeness > 0 && consider(defect.upstream, closeness) && closeness == 2 && !defect.fixed.empty() &&
        !is_in_doubt(defect, knowledge.seen)) {
      const std::string fix = defect.package + " " + defect.fixed;
      std::vector<FreeRelease>& releases = advice.free_of_it;
      if (releases.empty() || !(releases.front().versions + ",").starts_with(fix + ","))
        releases.insert(releases.begin(), {fix, defect.case_id});
    }
  }
  int best_workaround = 0;
  for (const Finding& finding : knowledge.findings) {
    const int closeness = has(finding.causes, cause) ? closeness_of(finding.case_id, cases) : 0;
    if (closeness == 0) continue;
    consider(finding.upstream, finding.is_only_alike ? 1 : closeness);
    if (finding.workaround.empty() || closeness <= best_workaround) continue;
    best_workaround = closeness;
    advice.workaround =
        fmt::format("{} (tried for {} on the default stack)", finding.workaround, finding.case_id);
  }
  return advice;
}

}  // namespace tunefork
