#include "runners/virtual/build.h"

#include <fmt/format.h>

#include <set>

#include "fixtures/random.h"
#include "records/errors.h"
#include "records/places.h"
#include "runners/process.h"

namespace tunefork {
namespace {

// libstdc++ has two layouts of std::string, and torch's older wheels use the older one.
bool uses_new_strings(const Stack& stack) {
  return read_file(stack.torch / "lib/libc10.so").find("__cxx11") != std::string::npos;
}

// docs/virtual-gpus.md gives the reason for each option.
void compile(const Stack& stack, const fs::path& source, const fs::path& library) {
  const fs::path specs = source.parent_path() / "builtin.specs";
  const fs::path compiler = backend_compiler().value_or("g++");
  write_file(specs, run_program({{compiler, "-dumpspecs"}}).output);
  const Finished compiled =
      run_program({{compiler,
                    "-specs=" + specs.string(),
                    "-std=c++20",
                    "-O1",
                    "-shared",
                    "-fPIC",
                    "-fvisibility=hidden",
                    "-w",
                    fmt::format("-D_GLIBCXX_USE_CXX11_ABI={:d}", uses_new_strings(stack)),
                    "-I",
                    resource("runners").parent_path(),
                    "-isystem",
                    stack.torch / "include",
                    "-isystem",
                    stack.base_prefix / "include",
                    source,
                    "-o",
                    library,
                    "-L",
                    stack.torch / "lib",
                    "-ltorch_cpu",
                    "-lc10",
                    "-Wl,-z,defs"}});
  if (compiled.status != 0) {
    throw CannotJudge(fmt::format("the virtual GPUs do not compile against torch {}: {}",
                                  stack.packages.at("torch"), last_lines(compiled.output, 20)));
  }
}

}  // namespace

std::optional<fs::path> backend_compiler() { return find_tool("g++", TUNEFORK_COMPILER); }

fs::path virtual_gpu_library(const Stack& stack, const Progress& progress) {
  const std::set<fs::path> files(fs::directory_iterator(resource("runners/virtual/backend")), {});
  // One translation unit, so that torch's headers are read once.
  std::string unit;
  std::string key =
      fmt::format("{} {}", stack.torch.string(), stable_hash(read_file(stack.torch / "version.py")));
  for (const fs::path& file : files) {
    key += fmt::format(" {}", stable_hash(read_file(file)));
    if (file.extension() == ".cpp")
      unit += fmt::format("#include \"runners/virtual/backend/{}\"\n", file.filename().string());
  }
  const char* library = "libvirtual_gpus.so";
  return cached_folder("virtual", key,
                       [&](const fs::path& folder) {
                         progress("Compiling the virtual GPUs for this torch");
                         write_file(folder / "backend.cpp", unit);
                         compile(stack, folder / "backend.cpp", folder / library);
                       }) /
         library;
}

}  // namespace tunefork
