#include "stacks/installers.h"

#include <fmt/ranges.h>
#include <re2/re2.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>
#include <sstream>

#include "base/cache.h"
#include "base/errors.h"
#include "base/places.h"

namespace tunefork {
namespace {

fs::path conda_client() {
  for (const std::string& name :
       {variable("TUNEFORK_CONDA"), std::string("micromamba"), std::string("mamba"), std::string("conda")}) {
    if (const auto client = name.empty() ? std::nullopt : find_tool(name, "")) return *client;
  }
  throw CannotJudge(
      "making a stack needs micromamba, mamba or conda, and none is on PATH. To check an environment that "
      "exists, give its folder or its python as --stack");
}

// The text of `line` between `before` and the next of the characters `after`.
std::string between(const std::string& line, const std::string& before, const char* after) {
  const std::size_t found = line.find(before);
  if (found == std::string::npos) return "";
  const std::size_t start = found + before.size();
  return line.substr(start, line.find_first_of(after, start) - start);
}

fs::path uv_program() { return find_tool("uv", TUNEFORK_UV).value_or("uv"); }

Finished uv(const Arguments& arguments, Environment environment = {}) {
  // Beside the stacks, so that files are linked into them instead of copied.
  environment["UV_CACHE_DIR"] = cache_folder() / "uv";
  // These would replace the pins of every stack alike.
  environment["UV_OVERRIDE"] = environment["UV_EXCLUDE"] = "";
  // A path or a password that is broken across lines would not be found in a message.
  environment["UV_NO_WRAP"] = "1";
  // Any Python resolves for any other. uv would fetch the exact one, and behind a firewall wait for it each
  // time.
  if (variable("UV_PYTHON_DOWNLOADS").empty() && find_on_path("python3"))
    environment["UV_PYTHON_DOWNLOADS"] = "never";
  return run_program({Arguments{uv_program(), "--quiet", "--color", "never"} + arguments, environment});
}

Finished conda_create(const fs::path& prefix, const CondaPackages& packages, Arguments options) {
  for (const std::string& channel : packages.channels.empty() ? Arguments{"conda-forge"} : packages.channels)
    options.insert(options.end(), {"--channel", channel});
  // With --quiet, micromamba would not say why it failed.
  const Arguments command{conda_client(), "create", "--yes", "--prefix", prefix, "--override-channels"};
  return run_program(
      {command + options + packages.specifications, {{"MAMBA_ROOT_PREFIX", cache_folder() / "conda"}}});
}

}  // namespace

Finished run_uv(const Arguments& arguments, Gpus gpus) {
  return uv(Arguments{"pip"} + arguments,
            gpus == Gpus::hidden ? Environment{{"CUDA_VISIBLE_DEVICES", ""}} : Environment{});
}

std::string package_needing_torch(const std::string& output) {
  // A setup script that imports torch may first import another package that comes with it.
  static const RE2 failure(
      R"((?s)Failed to (?:download and )?build `([\w.-]+)(?:==| @ ).*No module named '(?:torch|packaging|psutil|numpy|wheel)')");
  std::string package;
  RE2::PartialMatch(output, failure, &package);
  return package;
}

Releases resolve(const Arguments& arguments) {
  const ScratchFolder scratch;
  const fs::path lock = scratch.path() / "pylock.toml";
  const Finished answer = run_uv(Arguments{"compile", "--output-file", lock} + arguments);
  if (answer.status != 0) {
    const std::string reason = last_lines(answer.output, 12);
    if (RE2::PartialMatch(
            reason,
            "Couldn't parse requirement|Unexpected '|File not found|Error parsing included file|"
            "TOML parse error|Failed to parse|Expected `|Distribution not found at|Requested extras? not "
            "found"))
      throw BadInput("the requirements cannot be read: " + reason);
    const std::string message = "the stack does not install: " + reason;
    if (const std::string package = package_needing_torch(answer.output); !package.empty())
      throw NeedsTorchToBuild(message, package);
    throw CannotJudge(message);
  }
  Releases releases;
  Release* release = nullptr;
  std::istringstream lines(read_file(lock));
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("name = ")) release = &releases[between(line, "\"", "\"")];
    if (release == nullptr) continue;
    if (line.starts_with("version = ")) release->version = between(line, "\"", "\"");
    if (line.starts_with("vcs = ") || line.starts_with("archive = ")) release->origin = line;
    if (line.starts_with("directory = "))
      release->folder = fs::weakly_canonical(scratch.path() / between(line, "path = \"", "\""));
    release->uploaded = std::max(release->uploaded, between(line, "upload-time = ", ", "));
  }
  return releases;
}

std::string export_lock(const fs::path& project, const Arguments& options) {
  const ScratchFolder scratch;
  const fs::path file = scratch.path() / "requirements.txt";
  const Finished answer = uv(Arguments{"export", "--project", project, "--frozen", "--no-emit-project",
                                       "--emit-index-url", "--output-file", file} +
                             options);
  if (answer.status != 0) throw BadInput("the lock file cannot be read: " + last_lines(answer.output, 12));
  return read_file(file);
}

bool has_installed(const fs::path& prefix, const fs::path& requirements) {
  return uv({"pip", "install", "--dry-run", "--no-config", "--no-index", "--no-deps", "--python", prefix,
             "-r", requirements},
            {{"UV_FIND_LINKS", ""}, {"UV_CONSTRAINT", ""}})
             .status == 0;
}

Finished create_environment(const fs::path& prefix, const CondaPackages& packages) {
  fs::remove_all(prefix);
  Finished created = conda_create(prefix, packages, {});
  if (const std::size_t error = created.output.find("\nerror "); error != std::string::npos)
    created.output.erase(0, error + 1);  // the progress before it
  return created;
}

std::string solve_environment(const CondaPackages& packages) {
  const ScratchFolder scratch;
  const Finished answer =
      conda_create(scratch.path() / "environment", packages, {"--dry-run", "--json", "--quiet"});
  const std::size_t start = answer.output.starts_with('{') ? 0 : answer.output.find("\n{");
  const auto plan =
      nlohmann::json::parse(answer.output.substr(std::min(start, answer.output.size())), nullptr, false);
  if (answer.status != 0 || !plan.contains("actions"))
    throw CannotJudge("the stack does not install: " + last_lines(answer.output, 12));
  std::set<std::string> lines;
  for (const nlohmann::json& package : plan["actions"].value("LINK", nlohmann::json::array()))
    lines.insert(fmt::format("{}={}={}", package.value("name", ""), package.value("version", ""),
                             package.value("build_string", "")));
  return fmt::format("{}\n", fmt::join(lines, "\n"));
}

fs::path python_with_tomllib() {
  // With --quiet, uv would not print it.
  const Finished found = run_program({{uv_program(), "python", "find", "--color", "never", "--no-project",
                                       "--no-config", "--system", ">=3.11"},
                                      {{"UV_CACHE_DIR", cache_folder() / "uv"}}});
  if (found.status == 0) return last_lines(found.output, 1);
  return cached_folder("tools", "python for TOML",
                       [](const fs::path& prefix) {
                         const Finished made = create_environment(prefix, {{"python=3.12"}});
                         if (made.status != 0)
                           throw CannotJudge("the Python that reads TOML files does not install: " +
                                             last_lines(made.output, 12));
                       }) /
         "bin/python";
}

}  // namespace tunefork
