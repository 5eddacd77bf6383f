#include "rehearse/input/launch.h"

#include <fmt/ranges.h>
#include <re2/re2.h>

#include <algorithm>
#include <span>

#include "base/errors.h"
#include "base/places.h"
#include "rehearse/input/configs.h"
#include "rehearse/input/limits.h"
#include "rehearse/input/scope.h"
#include "rehearse/input/script_files.h"
#include "rehearse/input/shell.h"

namespace tunefork {
namespace {

using Span = std::span<const std::string>;

struct Parts {
  Launcher launcher = Launcher::python;
  Span flags;  // the launcher's
  std::string program;
  Span arguments;
  const ShellCommand* command = nullptr;
};

bool is_flag(const std::string& word) { return RE2::PartialMatch(word, "^--?[A-Za-z]"); }
bool names_config(const std::string& word) { return RE2::FullMatch(word, R"((?i)[^=]*\.(ya?ml|json))"); }

// The launcher's flags end at a Python file, after -m, or at a word that no flag can have as its value.
Parts after_launcher(Launcher launcher, Span rest) {
  std::size_t end = 0;
  const auto ends_here = [&] {
    if (is_flag(rest[end])) return false;
    return end == 0 || rest[end].ends_with(".py") ||
           RE2::FullMatch(rest[end - 1], "-m|--module|--no[-_]python|[^-].*|.*=.*");
  };
  while (end < rest.size() && !ends_here()) ++end;
  if (end == rest.size()) return {launcher, rest};
  const std::map<std::string, Launcher> modules{{"torch.distributed.run", Launcher::torchrun},
                                                {"torch.distributed.launch", Launcher::torchrun},
                                                {"accelerate.commands.launch", Launcher::accelerate}};
  if (modules.contains(rest[end])) return after_launcher(modules.at(rest[end]), rest.subspan(end + 1));
  return {launcher, rest.first(end), rest[end], rest.subspan(end + 1)};
}

// Whatever comes before the launcher, such as srun or nohup, is passed over.
std::optional<Parts> parts_of(const ShellCommand& command) {
  const Span words = command.words;
  if (is_flag(words[0])) return std::nullopt;
  if (RE2::FullMatch(
          words[0], R"(echo|printf|pip3?|which|type|command|conda|module|cat|grep|pkill|ln|cp|cd|mkdir|\[+)"))
    return std::nullopt;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string name = fs::path(words[i]).filename();
    const Span rest = words.subspan(i + 1);
    const std::string verb = rest.empty() ? "" : rest[0];
    if (name == "torchrun") return after_launcher(Launcher::torchrun, rest);
    if (name == "deepspeed") return after_launcher(Launcher::deepspeed, rest);
    if (name == "accelerate" && verb == "launch")
      return after_launcher(Launcher::accelerate, rest.subspan(1));
    if (RE2::FullMatch(name, R"(python[\d.]*)") && verb != "-c")
      return after_launcher(Launcher::python, rest);
    if (RE2::FullMatch(name, "trl|axolotl|llamafactory-cli|lmf") && !rest.empty() && verb != "preprocess")
      return Parts{Launcher::none, {}, fmt::format("{} {}", name, verb), rest.subspan(1)};
  }
  return std::nullopt;
}

bool trains(const Parts& parts) {
  const auto is_telling = [](const std::string& word) {
    return RE2::PartialMatch(word, R"(^--(learning|per.device.train|num.train|max.steps|gradient|lr\b))");
  };
  if (parts.launcher == Launcher::none) return !is_other_verb(parts.program);
  return parts.launcher != Launcher::python || std::ranges::any_of(parts.arguments, is_telling);
}

struct Flag {
  std::string name;  // empty for words that follow no flag
  Words values;
};

std::vector<Flag> flags_in(Span words) {
  std::vector<Flag> flags;
  bool open = false;  // the last flag may take more values
  for (const std::string& word : words) {
    std::string name;
    std::string value;
    const bool stray = open && !flags.back().values.empty() && RE2::FullMatch(word, "\x01[0-9a-f]*\x02");
    if (RE2::FullMatch(word, R"((?s)--?([A-Za-z][\w.-]*)=(.*))", &name, &value) ||
        (!open && RE2::FullMatch(word, R"((?s)([A-Za-z][\w.]*)=(.*))", &name, &value))) {
      flags.push_back({name, {value}});
      open = false;
    } else if (is_flag(word)) {
      flags.push_back({word.substr(word.find_first_not_of('-'))});
      open = true;
    } else if (open && !stray) {
      flags.back().values.push_back(word);
    } else if (word.find_first_not_of(" \\") != std::string::npos) {
      flags.push_back({"", {word}});
    }
  }
  for (Flag& flag : flags) {
    if (!flag.values.empty()) continue;
    const bool negated = RE2::FullMatch(flag.name, "no[-_].*") &&
                         !RE2::FullMatch(flag.name, "no[-_](cuda|python|ssh.*|local.rank)");
    flag = {negated ? flag.name.substr(3) : flag.name, {negated ? "false" : "true"}};
  }
  return flags;
}

fs::path config_named(const std::string& value, const Settings& settings) {
  require_unwritten(value, settings);
  if (const auto reason = why_unknown(value))
    throw BadInput(fmt::format("the config {} is needed, and {}", shown(value), *reason));
  const std::optional<fs::path> file = settings.find(value);
  if (!file)
    throw BadInput(fmt::format(
        "the command names {}, which does not exist; run from the folder where the job starts", value));
  return *file;
}

// Configs come first, since flags replace what they say.
void add_flags(Span words, const std::string& prefix, Settings& settings) {
  const std::vector<Flag> flags = flags_in(words);
  for (const auto& [name, values] : flags) {
    const bool is_accelerates = RE2::FullMatch(name, prefix.empty() ? "accelerate.config" : "config.file");
    const bool is_programs =
        prefix.empty() && RE2::FullMatch(name, "|config|config.file") && names_config(values[0]);
    if (is_accelerates || is_programs)
      read_config(config_named(values[0], settings), is_accelerates ? "launcher." : "", settings);
  }
  for (const auto& [name, values] : flags) {
    if (!name.empty()) {
      add_setting(RE2::FullMatch(name, "accelerate.config|num.processes|nproc.per.node|nnodes")
                      ? "launcher." + name
                      : prefix + name,
                  values, settings);
      if (RE2::FullMatch(name, "config|config.file") && names_config(values[0]))
        settings.mark(canonical_name(prefix + name), Standing::irrelevant, "what it holds is listed");
    } else if (const auto reason = why_unknown(values[0]); reason && !names_config(values[0])) {
      const bool unset = reason->ends_with(" is not set");
      settings.remark(fmt::format("arguments ({})", *reason),
                      unset ? Standing::not_tested : Standing::blocking,
                      unset ? "read as none" : "they could be any settings");
    } else if (!names_config(values[0])) {
      settings.remark(values[0], Standing::blocking,
                      "tunefork does not know what this argument is; if it does not affect training, name it "
                      "with --ignore");
    }
  }
}

// accelerate launch reads it unless it is given another. So does TRL, unless it is given flags for torchrun.
void add_default_accelerate_config(const Parts& parts, Launch& launch) {
  const bool is_trls = parts.program.starts_with("trl ");
  if (parts.launcher != Launcher::accelerate && !is_trls) return;
  const auto replaces_it = [](const std::string& word) {
    return RE2::FullMatch(word, "--(config.file|accelerate.config|nproc.per.node|nnodes)(=.*)?|--cpu");
  };
  if (std::ranges::any_of(is_trls ? parts.arguments : parts.flags, replaces_it) ||
      launch.settings.has("launcher.distributed_type"))
    return;
  const auto folder_in = [&set = parts.command->cache_folders](const char* name) {
    return fs::path(set.contains(name) ? set.at(name) : variable(name));
  };
  fs::path home = folder_in("HF_HOME");
  if (home.empty()) {
    const fs::path cache = folder_in("XDG_CACHE_HOME");
    home = (cache.empty() ? fs::path(variable("HOME")) / ".cache" : cache) / "huggingface";
  }
  if (const auto reason = why_unknown(home)) {
    return launch.settings.remark(
        "accelerate's default config", Standing::not_tested,
        fmt::format("it was not read, since {}; if there is one, give it as --config", *reason));
  }
  const fs::path usual = home / "accelerate/default_config.yaml";
  require_unwritten(usual, launch.settings);
  const std::optional<fs::path> file = launch.settings.find(usual);
  if (!file) return;
  read_config(*file, "launcher.", launch.settings);
  launch.notes.push_back(
      fmt::format("accelerate launch is given no config, so it reads {}.", file->string()));
}

// A comment, a blank line or a missing backslash ends a command, and its other flags become the next one.
void remark_on_lost_flags(std::span<const ShellCommand> later, Settings& settings) {
  const auto next =
      std::ranges::find_if(later, [](const ShellCommand& command) { return command.outputs.empty(); });
  if (next == later.end() || !is_flag(next->words[0])) return;
  const std::string& flag = next->words[0];
  settings.remark(
      fmt::format("the flags on line {}", next->line), Standing::blocking,
      fmt::format("the shell ends the command before {}, so the job does not get them; look for a "
                  "comment, a blank line or a missing backslash above it",
                  shown(flag.substr(0, flag.find('=')))));
}

void add_commands(const std::vector<ShellCommand>& commands, const std::string& origin, Launch& launch) {
  std::vector<Parts> found;
  for (const ShellCommand& command : commands) {
    if (const std::optional<Parts> parts = parts_of(command)) found.emplace_back(*parts).command = &command;
  }
  if (std::ranges::any_of(found, trains)) std::erase_if(found, std::not_fn(trains));
  if (found.empty())
    throw BadInput(origin + " has no torchrun, accelerate launch, deepspeed or python command");
  for (const Parts& other : std::span(found).subspan(1)) {
    launch.settings.remark(fmt::format("the command on line {}", other.command->line), Standing::blocking,
                           "only a script's first training command is rehearsed; give this one after --");
  }
  const Parts& parts = found.front();
  if (parts.program.empty()) throw BadInput(origin + " launches no program");
  const std::size_t place = parts.command - commands.data();
  launch.settings.written.clear();
  for (const ShellCommand& command : std::span(commands).first(place)) note_paths(command, launch.settings);
  remark_on_lost_flags(std::span(commands).subspan(place + 1), launch.settings);
  launch.launcher = parts.launcher;
  launch.program = shown(parts.program);
  const std::string& gpus = parts.command->visible_gpus;
  if (!gpus.empty() && !why_unknown(gpus)) launch.gpus = 1 + static_cast<int>(std::ranges::count(gpus, ','));
  add_default_accelerate_config(parts, launch);
  if (parts.launcher != Launcher::python) add_flags(parts.flags, "launcher.", launch.settings);
  add_flags(parts.arguments, "", launch.settings);
}

void add_file(const fs::path& file, const Words& arguments, Launch& launch) {
  const std::string text = read_input(file);
  // Projects keep their scripts a folder or two below where they are run.
  fs::path folder = fs::absolute(file).lexically_normal().parent_path();
  for (int level = 0; level < 4; ++level, folder = folder.parent_path())
    launch.settings.folders.push_back(folder);
  if (names_config(file.filename()) || is_config(text)) {
    const bool accelerates = RE2::PartialMatch(text, R"((?m)^\W*(compute_environment|distributed_type)\W*:)");
    const bool deepspeeds =
        RE2::PartialMatch(text, "zero_optimization") && !RE2::PartialMatch(text, R"(\bdeepspeed\W*:)");
    return read_config(file, accelerates ? "launcher." : deepspeeds ? "deepspeed." : "", launch.settings);
  }
  Variables variables = slurm_variables(text);
  if (variables.contains("SLURM_GPUS_ON_NODE")) launch.gpus = std::stoi(variables["SLURM_GPUS_ON_NODE"][0]);
  variables["@"] = arguments;
  std::vector<ShellCommand> commands;
  try {
    commands = read_commands(text, variables, sourced_variables(launch.settings));
  } catch (const BadInput& error) {
    throw BadInput(fmt::format("{}, {}", file.string(), error.what()));
  }
  add_commands(commands, file, launch);
}

// The user's shell has split the words already. Quoted again, they can still hold a ${VARIABLE}.
std::string as_script(const Words& command) {
  if (command.size() == 1) return command[0];
  std::string script;
  for (std::string word : command) {
    RE2::GlobalReplace(&word, R"(["\\`])", R"(\\\0)");
    const std::size_t value = RE2::PartialMatch(word, R"(^[A-Z_]\w*=)") ? word.find('=') + 1 : 0;
    script += word.insert(value, "\"") + "\" ";
  }
  return script;
}

}  // namespace

Launch read_launch(const fs::path& config, const Words& command) {
  Launch launch;
  if (!config.empty()) add_file(config, {}, launch);
  if (command.size() > 1 && RE2::FullMatch(command[0], "(.*/)?(bash|sh|sbatch)") && !is_flag(command[1])) {
    add_file(command[1], {command.begin() + 2, command.end()}, launch);
  } else if (!command.empty() && RE2::FullMatch(command[0], R"(\S*\.(sh|slurm|sbatch))")) {
    add_file(command[0], {command.begin() + 1, command.end()}, launch);
  } else if (!command.empty()) {
    add_commands(read_commands(as_script(command), {}, sourced_variables(launch.settings)), "what follows --",
                 launch);
  }
  Defaults& defaults = launch.settings.defaults;
  if (front_end_of(launch) == FrontEnd::axolotl) defaults = listed_defaults("axolotl");
  if (front_end_of(launch) == FrontEnd::llama_factory) defaults = listed_defaults("LLaMA-Factory");
  defaults.merge(listed_defaults("Trainer"));
  return launch;
}

FrontEnd front_end_of(const Launch& launch) {
  const Settings& settings = launch.settings;
  if (RE2::PartialMatch(launch.program, R"(^trl |\btrl[./]scripts[./])")) return FrontEnd::trl;
  if (RE2::PartialMatch(launch.program, "^(llamafactory|lmf )") ||
      (settings.has("stage") && settings.has("template")))
    return FrontEnd::llama_factory;
  const bool in_axolotls_words =
      launch.program.empty() && settings.has("model") && settings.quoted("model").starts_with("base_model=");
  return launch.program.starts_with("axolotl") || in_axolotls_words ? FrontEnd::axolotl : FrontEnd::none;
}

}  // namespace tunefork
