#include "runners/stacks/stack.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "records/errors.h"
#include "records/places.h"
#include "runners/process.h"
#include "runners/stacks/provision.h"

namespace tunefork {

Stack prepare_stack(const StackRequest& request, bool for_gpus, const Progress& progress) {
  const bool provisioned = request.python.empty();
  const fs::path python =
      provisioned ? provision(request, for_gpus, progress) / "bin/python" : request.python;
  Command probe{{python, "-B", resource("runners/stacks/describe.py")}};
  if (provisioned) probe.environment = without_user_packages();
  const Finished answer = run_program(probe);
  const auto facts = nlohmann::json::parse(last_lines(answer.output, 1), nullptr, false);
  if (answer.status != 0 || !facts.contains("packages")) {
    throw BadInput(fmt::format("{} is no working Python 3.9 or later: {}", python.string(),
                               last_lines(answer.output, 3)));
  }
  const auto path = [&](const char* key) { return fs::path(facts.at(key).get<std::string>()); };
  return {.python = path("python"),
          .library = path("library"),
          .base_prefix = path("base_prefix"),
          .torch = path("torch"),
          .cuda_build = facts.at("cuda_build"),
          .provisioned = provisioned,
          .packages = facts.at("packages")};
}

}  // namespace tunefork
