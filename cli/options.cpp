#include "cli/options.h"

#include <fmt/format.h>

#include <sstream>

#include "cli/colour.h"
#include "cli/waivers.h"
#include "engine/shards.h"
#include "reports/safe_text.h"
#include "stacks/stack_file.h"

namespace tunefork {
namespace {

CopyFault fault_named(const std::string& text) {
  CopyFault fault;
  char colon = 0;
  std::string kind;
  std::istringstream parts(text);
  const bool read = static_cast<bool>(parts >> fault.source >> colon >> fault.target);
  std::getline(parts, kind);
  const auto is_device = [](int index) { return index >= 0 && index < 8; };
  if (!read || colon != ':' || !is_device(fault.source) || !is_device(fault.target) ||
      fault.source == fault.target || (!kind.empty() && kind != ":zeros" && kind != ":garbage")) {
    throw BadInput(
        fmt::format("'{}' is not two different devices from 0 to 7, as in 0:3 or 3:0:garbage", text));
  }
  if (kind == ":garbage") fault.corruption = Corruption::garbage;
  return fault;
}

}  // namespace

EngineSettings settings_of(const RunOptions& options) {
  EngineSettings settings{.devices = devices_named(options.devices),
                          .expected_gpus = options.expected_gpus,
                          .seed = options.seed};
  for (const std::string& glob : options.required) {
    if (!glob.starts_with("explore/")) select_cases(Profile::full, {glob});
  }
  if (options.timeout > 0) settings.timeout = std::chrono::seconds(options.timeout);
  if (!options.waivers.empty()) settings.waivers = read_waiver_file(options.waivers);
  check_waivers(settings.waivers);
  if (!options.corrupt_copies.empty()) settings.fault = fault_named(options.corrupt_copies);
  if (settings.fault && settings.devices != Devices::virtual_gpus)
    throw BadInput("--corrupt-copies needs --devices virtual");
  if (options.nodes > 1 && options.launcher.empty())
    throw BadInput("--nodes needs a --launcher that reaches them");
  settings.runner = {.launcher = words(options.launcher), .nodes = options.nodes, .progress = tell};
  return settings;
}

Shards shards_of(const Selection& selection) {
  return selection.shard.empty() ? Shards{} : shard_named(selection.shard, all_cases_of(selection).size());
}

std::vector<Case> cases_of(const Selection& selection) {
  std::vector<Case> cases = cases_in(shards_of(selection), all_cases_of(selection));
  if (cases.empty()) throw BadInput(fmt::format("shard {} has no case; use fewer shards", selection.shard));
  return cases;
}

std::vector<Case> all_cases_of(const Selection& selection) {
  return select_cases(profile_named(profile_of(selection)), selection.cases);
}

void refuse_empty(const std::string& flag, const std::string& argument) {
  if (words(argument).empty()) throw BadInput(flag + " is empty; say 'default' for the default stack");
}

std::vector<StackRequest> requests_of(const RunOptions& options) {
  if (options.stacks.empty()) return {parse_stack_argument("")};
  std::vector<StackRequest> requests;
  for (const std::string& argument : options.stacks) {
    refuse_empty("--stack", argument);
    check_waivers(requests.emplace_back(parse_stack_argument(argument)).waivers);
  }
  return requests;
}

void tell(const std::string& activity) {
  // Progress that cannot be shown, as on a full disk, must not end the run.
  std::fputs(coloured(without_secrets(printable(activity)) + "\n", stderr).c_str(), stderr);
}

}  // namespace tunefork
