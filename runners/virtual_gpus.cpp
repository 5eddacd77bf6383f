#include "runners/virtual_gpus.h"

#include <fmt/format.h>

#include <set>

#include "base/errors.h"
#include "base/places.h"
#include "base/process.h"
#include "base/random.h"
#include "stacks/provision.h"

namespace tunefork {

std::optional<fs::path> backend_compiler() { return find_tool("g++", TUNEFORK_COMPILER); }

bool is_rocm_build(const Stack& stack) { return fs::exists(stack.torch / "lib/libtorch_hip.so"); }

fs::path virtual_gpu_library(const Stack& stack, const Progress& progress) {
  const fs::path script = resource("drivers/virtual/build.py");
  std::set<fs::path> files(fs::directory_iterator(resource("drivers/virtual/backend")), {});
  files.insert(script);
  std::string key =
      fmt::format("{} {}", stack.torch.string(), stable_hash(read_file(stack.torch / "version.py")));
  for (const fs::path& file : files) key += fmt::format(" {}", stable_hash(read_file(file)));

  const auto compile = [&](const fs::path& folder) {
    progress("Compiling the virtual GPUs for this torch");
    Command command{{stack.python, script, backend_compiler().value_or("g++"), folder}};
    if (stack.provisioned) command.environment = without_user_packages();
    if (const Finished compiled = run_program(command); compiled.status != 0) {
      throw CannotJudge(fmt::format("the virtual GPUs do not compile against torch {}: {}",
                                    stack.packages.at("torch"), last_lines(compiled.output, 20)));
    }
  };
  return cached_folder("virtual", key, compile) / "libvirtual_gpus.so";
}

}  // namespace tunefork
