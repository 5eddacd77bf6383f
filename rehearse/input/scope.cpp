#include "rehearse/input/scope.h"

#include <fmt/format.h>
#include <re2/re2.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>

#include "base/places.h"
#include "base/text.h"

namespace tunefork {
namespace {

struct OtherObjective {
  std::string name;
  std::string words;
  std::string losses;
  std::string settings;
};

struct Objectives {
  std::string choosers;
  std::vector<OtherObjective> all;
};

const Objectives& objectives() {
  static const Objectives known = [] {
    const YAML::Node file = YAML::Load(read_file(resource("rehearse/input/objectives.yml")));
    Objectives read{file["choosers"].Scalar()};
    for (const YAML::Node& entry : file["objectives"]) {
      read.all.push_back({entry["name"].Scalar(), entry["words"].Scalar(),
                          entry["losses"].as<std::string>(""), entry["settings"].as<std::string>("")});
    }
    return read;
  }();
  return known;
}

const OtherObjective* objective_in(const std::string& text) {
  for (const OtherObjective& objective : objectives().all) {
    if (RE2::PartialMatch(lowered(text), fmt::format(R"((^|[\W_])({})([\W_]|$))", objective.words)))
      return &objective;
  }
  return nullptr;
}

class ObjectiveSearch {
 public:
  ObjectiveSearch(Launch& launch, const std::vector<std::string>& ignored)
      : launch_(launch), settings_(launch.settings), ignored_(ignored) {}

  std::optional<std::string> run() {
    const bool says_sft =
        launch_.program == "trl sft" || RE2::FullMatch(settings_.peek("stage").value_or(""), "(?i)sft|pt");
    const bool sub_command = launch_.program.starts_with("trl ") && !says_sft;
    if (sub_command) {
      const OtherObjective* objective = objective_in(launch_.program);
      return by_program(objective != nullptr ? objective->name : "another loss than SFT's");
    }
    std::optional<std::string> found = by_chooser(says_sft);
    if (!found) found = by_loss();
    // Front ends write out the settings of every objective, whichever is chosen.
    if (found || says_sft) return found;
    found = by_settings();
    if (found || is_ignored(launch_.program, ignored_)) return found;
    const OtherObjective* named = objective_in(fs::path(launch_.program).filename());
    if (named == nullptr) return std::nullopt;
    return by_program(named->name) + way_round(launch_.program);
  }

 private:
  static std::string way_round(const std::string& hint) {
    return fmt::format(". If it is supervised fine-tuning after all, say so with --ignore {}", hint);
  }

  std::string by_program(const std::string& objective) {
    settings_.remark("the loss of " + launch_.program, Standing::blocking, "it is " + objective);
    return other_objective(objective, launch_.program);
  }

  std::string by_setting(const std::string& name, const std::string& objective) {
    settings_.mark(name, Standing::blocking, "it belongs to " + objective);
    return other_objective(objective, settings_.quoted(name));
  }

  std::optional<std::string> by_chooser(bool says_sft) {
    const RE2 choosers(objectives().choosers);
    for (const std::string& name : settings_.names_under("")) {
      if (!RE2::FullMatch(name, choosers) || (says_sft && name == "pref_loss")) continue;
      if (const OtherObjective* objective = objective_in(settings_.peek(name).value_or("")))
        return by_setting(name, objective->name);
    }
    return std::nullopt;
  }

  std::optional<std::string> by_loss() {
    const std::string loss = lowered(settings_.peek("loss_type").value_or(""));
    if (!settings_.says("loss_type") || is_ignored("loss_type", ignored_) ||
        standing_by_name("loss_type", loss).standing != Standing::blocking)
      return std::nullopt;
    if (const OtherObjective* objective = objective_in(loss)) return by_setting("loss_type", objective->name);
    const auto& all = objectives().all;
    const auto objective = std::ranges::find_if(
        all, [&](const OtherObjective& known) { return RE2::FullMatch(loss, known.losses); });
    return by_setting("loss_type", objective != all.end() ? objective->name : "another loss than SFT's");
  }

  std::optional<std::string> by_settings() {
    for (const OtherObjective& objective : objectives().all) {
      const RE2 own(objective.settings);
      for (const std::string& name : settings_.names_under("")) {
        // GRPO's beta may well be 0.
        const bool switched_off = RE2::FullMatch(settings_.peek(name).value_or(""), "(?i)false|no");
        if (RE2::FullMatch(name, own) && settings_.says(name) && !switched_off && !is_ignored(name, ignored_))
          return by_setting(name, objective.name) + way_round(name);
      }
    }
    return std::nullopt;
  }

  Launch& launch_;
  Settings& settings_;
  const std::vector<std::string>& ignored_;
};

std::optional<std::string> trains_nothing(Launch& launch) {
  Settings& settings = launch.settings;
  if (is_other_verb(launch.program)) {
    settings.remark(launch.program, Standing::blocking, "it does not train");
    return fmt::format("{} does not train, so there is nothing to rehearse", launch.program);
  }
  if (!settings.says("do_train") || settings.is_on("do_train")) return std::nullopt;
  settings.mark("do_train", Standing::blocking, "the job does not train");
  return fmt::format("the job has {}, so there is no training to rehearse", settings.quoted("do_train"));
}

std::optional<std::string> tells_nothing(Launch& launch) {
  Settings& settings = launch.settings;
  const auto tells = [&](const std::string& name) { return shapes_training(name) && settings.says(name); };
  // TRL's own script has no settings written in, and the stack gives its defaults.
  if (front_end_of(launch) == FrontEnd::trl || std::ranges::any_of(settings.names_under(""), tells))
    return std::nullopt;
  settings.remark("the job's training settings", Standing::blocking, "none was read");
  return fmt::format(
      "no training setting was read from the {}, so the job's training was not rehearsed. tunefork does not "
      "read or run Python: if {} sets the batch size, accumulation, optimizer and precision itself, add them "
      "under Trainer's names, such as --per_device_train_batch_size 2 --gradient_accumulation_steps 4",
      launch.program.empty() ? "config" : "command", launch.program.empty() ? "the program" : launch.program);
}

}  // namespace

std::optional<std::string> out_of_scope(Launch& launch, const std::vector<std::string>& ignored) {
  std::optional<std::string> reason = trains_nothing(launch);
  if (!reason) reason = ObjectiveSearch(launch, ignored).run();
  return reason ? reason : tells_nothing(launch);
}

std::string other_objective(const std::string& objective, const std::string& evidence) {
  return fmt::format(
      "this job trains with {} ({}). tunefork rehearses only supervised fine-tuning of a language model or a "
      "sequence classifier, so the job's training was not rehearsed",
      objective, evidence);
}

bool is_other_verb(const std::string& program) {
  return RE2::FullMatch(program, "trl (env|chat|vllm-serve|skills)") ||
         (RE2::FullMatch(program, "(axolotl|llamafactory-cli|lmf) .*") && !program.ends_with(" train")) ||
         (program.starts_with("axolotl.cli.") && !RE2::FullMatch(program, ".*[.](train|main)"));
}

bool is_ignored(const std::string& name, const std::vector<std::string>& ignored) {
  return std::ranges::any_of(ignored, [&](const std::string& given) {
    return canonical_name(given.substr(std::min(given.find_first_not_of('-'), given.size()))) ==
           canonical_name(name);
  });
}

}  // namespace tunefork
