#include "runners/stacks/installers.h"

#include <algorithm>
#include <sstream>

#include "records/errors.h"
#include "records/places.h"

namespace tunefork {
namespace {

fs::path conda_client() {
  for (const std::string& name :
       {variable("TUNEFORK_CONDA"), std::string("micromamba"), std::string("mamba"), std::string("conda")}) {
    if (const auto client = find_on_path(name)) return *client;
  }
  throw CannotJudge("making a stack needs micromamba, mamba or conda, and none is on PATH");
}

// The text of `line` between `before` and the next of the characters `after`.
std::string between(const std::string& line, const std::string& before, const char* after) {
  const std::size_t found = line.find(before);
  if (found == std::string::npos) return "";
  const std::size_t start = found + before.size();
  return line.substr(start, line.find_first_of(after, start) - start);
}

}  // namespace

Finished run_uv(Arguments arguments) {
  arguments.insert(arguments.begin(), {TUNEFORK_UV, "--quiet", "--color", "never", "pip"});
  // Beside the stacks, so that files are linked into them instead of copied.
  return run_program({arguments, {{"UV_CACHE_DIR", cache_folder() / "uv"}}});
}

std::map<std::string, Release> resolve(Arguments arguments) {
  const ScratchFolder scratch;
  const fs::path lock = scratch.path() / "pylock.toml";
  arguments.insert(arguments.begin(), {"compile", "--no-deps", "--output-file", lock});
  const Finished answer = run_uv(arguments);
  if (answer.status != 0) {
    const std::string reason = last_lines(answer.output, 12);
    const auto mentions = [&](const char* text) { return reason.find(text) != std::string::npos; };
    if (mentions("Couldn't parse requirement") || mentions("Unexpected '") || mentions("File not found") ||
        mentions("Error parsing included file")) {
      throw BadInput("the requirements cannot be read: " + reason);
    }
    throw CannotJudge("the stack does not install: " + reason);
  }
  std::map<std::string, Release> releases;
  Release* release = nullptr;
  std::istringstream lines(read_file(lock));
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("name = ")) release = &releases[between(line, "\"", "\"")];
    if (release == nullptr) continue;
    if (line.starts_with("version = ")) release->version = between(line, "\"", "\"");
    release->uploaded = std::max(release->uploaded, between(line, "upload-time = ", ", "));
  }
  return releases;
}

Finished create_environment(const fs::path& prefix, const Arguments& specifications) {
  fs::remove_all(prefix);
  Arguments arguments{conda_client(),        "create",    "--yes",      "--quiet", "--prefix", prefix,
                      "--override-channels", "--channel", "conda-forge"};
  arguments.insert(arguments.end(), specifications.begin(), specifications.end());
  return run_program({arguments, {{"MAMBA_ROOT_PREFIX", cache_folder() / "conda"}}});
}

}  // namespace tunefork
