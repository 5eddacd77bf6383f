#include "stacks/stack.h"

#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "base/errors.h"
#include "base/places.h"
#include "base/process.h"
#include "stacks/provision.h"

namespace tunefork {
namespace {

// conda records the folder where it built a package, which says nothing.
void take_origins(const nlohmann::json& origins, Stack& stack) {
  for (const auto& [package, origin] : origins.items()) {
    const std::string url = origin.value("url", "");
    const auto with_its_code = [&](const std::string& source) {
      return stack.folders.contains(package) ? source + " " + digest_of(stack.folders.at(package)) : source;
    };
    if (origin.contains("vcs_info")) {
      const std::string commit = origin["vcs_info"].value("commit_id", "");
      stack.sources[package] = "git " + commit.substr(0, 12);
      stack.origins[package] = fmt::format("{} @ git+{}@{}", package, url, commit);
    } else if (origin.contains("archive_info") && !url.starts_with("file:")) {
      stack.sources[package] = with_its_code("from a URL");
      stack.origins[package] = fmt::format("{} @ {}", package, url);
    } else if (origin.value("/dir_info/editable"_json_pointer, false)) {
      stack.sources[package] = with_its_code("checkout");
      stack.origins[package] = fmt::format("{} @ {}", package, url);
    }
  }
}

}  // namespace

Stack prepare_stack(const StackRequest& request, bool for_gpus, const Progress& progress) {
  const bool provisioned = request.form != Form::environment;
  const Provisioned made = provisioned ? provision(request, for_gpus, progress) : Provisioned{};
  const fs::path python = provisioned ? made.prefix / "bin/python" : request.path;
  Command probe{{python, "-B", resource("stacks/describe.py")}};
  probe.arguments.insert(probe.arguments.end(), libraries_under_test.begin(), libraries_under_test.end());
  if (provisioned) probe.environment = without_user_packages();
  const Finished answer = run_program(probe);
  const auto facts = nlohmann::json::parse(last_lines(answer.output, 1), nullptr, false);
  if (answer.status != 0 || !facts.contains("packages")) {
    throw BadInput(fmt::format("{} is no working Python 3.9 or later: {}", python.string(),
                               last_lines(answer.output, 3)));
  }
  const auto path = [&](const char* key) { return fs::path(facts.at(key).get<std::string>()); };
  Stack stack{.python = path("python"),
              .library = path("library"),
              .base_prefix = path("base_prefix"),
              .torch = path("torch"),
              .cuda_build = facts.at("cuda_build"),
              .provisioned = provisioned,
              .packages = facts.at("packages"),
              .notes = made.notes};
  for (const auto& [package, folder] : facts.at("folders").items())
    stack.folders[package] = folder.get<std::string>();
  take_origins(facts.at("origins"), stack);
  return stack;
}

std::string fingerprint(const Stack& stack) {
  std::string text = fmt::format("{} {} {}", stack.python.string(), stack.packages, stack.sources);
  for (const auto& [package, folder] : stack.folders) text += " " + digest_of(folder);
  return text;
}

}  // namespace tunefork
