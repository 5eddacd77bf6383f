// Installing for GPUs, from a folder that stands for the package index.
#include "stacks/late_builds.h"

#include <fmt/format.h>

#include "stacks/resolution.h"
#include "tests/stacks/stack_files.h"

namespace tunefork {
namespace {

using testing::HasSubstr;

// A source package's own build backend. CHECK runs first, as the top of a setup.py would.
constexpr const char* backend_of_a_mock = R"(import os, zipfile
{check}
def build_wheel(folder, *_, **__):
    with zipfile.ZipFile(folder + "/{name}-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("{name}.py", built_for)
        wheel.writestr("{name}-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: {name}\nVersion: 1\n")
        wheel.writestr("{name}-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr("{name}-1.dist-info/RECORD", "")
    return "{name}-1-py3-none-any.whl"
)";

class LateBuilds : public StackFiles {
 protected:
  LateBuilds() {
    for (const char* name : {"setuptools", "wheel", "packaging", "ninja", "psutil"}) add_wheel(name, "1");
    add_wheel("torch", "1");
    add_wheel("torch", "2");
  }

  void add_wheel(const std::string& name, const std::string& version) const {
    const std::string info = fmt::format("{}-{}.dist-info/", name, version);
    file(info + "METADATA", fmt::format("Metadata-Version: 2.1\nName: {}\nVersion: {}\n", name, version));
    file(info + "WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n");
    run_program(
        {{python, "-ISm", "zipfile", "-c",
          folder.path() / fmt::format("{}-{}-py3-none-any.whl", name, version),
          file(info + "RECORD", "").parent_path(), file(name + ".py", "version = '" + version + "'")}});
  }

  void add_source(const std::string& name, const std::string& check) const {
    file(name + "-1/pyproject.toml",
         "[build-system]\nrequires = []\nbuild-backend = 'backend'\nbackend-path = ['.']\n");
    const fs::path backend =
        file(name + "-1/backend.py",
             fmt::format(backend_of_a_mock, fmt::arg("name", name), fmt::arg("check", check)));
    run_program(
        {{python, "-ISm", "zipfile", "-c", folder.path() / (name + "-1.zip"), backend.parent_path()}});
  }

  // What each package was built for.
  std::string installed(const std::string& pins, const std::vector<std::string>& modules) const {
    const ScratchFolder place;
    Recipe recipe = write_recipe(parse_stack_argument(pins), true, place.path());
    recipe.options = {"--no-index", "--no-config", "--find-links", folder.path()};
    const fs::path prefix = place.path() / "venv";
    run_program({{python, "-m", "venv", "--without-pip", prefix}});
    const Resolution resolution = resolve_recipe(recipe, false, true);
    const Finished done =
        install_in_order(Arguments{"install", "--python", prefix, "-r", recipe.wanted.at(0)} + recipe.options,
                         resolution.late, recipe);
    std::string built = done.output;
    for (const std::string& module : modules)
      built += read_file(fs::directory_iterator(prefix / "lib")->path() / "site-packages" / (module + ".py"));
    return built;
  }

  const fs::path python = python_with_tomllib();
  const std::string with_torch = "import torch, ninja\nbuilt_for = 'torch ' + torch.version + ';'";
};

TEST_F(LateBuilds, GetTheTorchOfEachStackWhetherTheyAreWellKnownOrNot) {
  add_source("flash_attn", with_torch);
  add_source("grouped_gemm", with_torch);
  EXPECT_EQ(installed("torch==1 flash-attn==1 grouped-gemm==1", {"flash_attn", "grouped_gemm"}),
            "torch 1;torch 1;");
  EXPECT_EQ(installed("torch==2 flash-attn==1", {"flash_attn"}), "torch 2;");
}

TEST_F(LateBuilds, ThatFailNameTheCompilerAndTheWayAroundIt) {
  add_source("flash_attn", "import torch\nraise OSError('CUDA_HOME environment variable is not set')");
  EXPECT_THAT([&] { installed("torch==1 flash-attn==1", {}); },
              testing::ThrowsMessage<CannotJudge>(testing::AllOf(HasSubstr("flash-attn cannot be built"),
                                                                 HasSubstr("nvcc"), HasSubstr("CUDA_HOME"))));
}

TEST_F(LateBuilds, AreTheOnlyBuildsThatSeeAGpu) {
  add_source("deepspeed", "built_for = repr(os.environ.get('CUDA_VISIBLE_DEVICES'))");
  add_source("flash_attn", "built_for = repr(os.environ.get('CUDA_VISIBLE_DEVICES'))");
  Environment before = own_environment();
  setenv("CUDA_VISIBLE_DEVICES", "3", 1);
  EXPECT_EQ(installed("deepspeed==1 flash-attn==1", {"deepspeed", "flash_attn"}), "'''3'");
  before.contains("CUDA_VISIBLE_DEVICES")
      ? setenv("CUDA_VISIBLE_DEVICES", before["CUDA_VISIBLE_DEVICES"].c_str(), 1)
      : unsetenv("CUDA_VISIBLE_DEVICES");
}

}  // namespace
}  // namespace tunefork
