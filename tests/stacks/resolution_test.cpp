// What uv and the conda client make of files. `PinsInstalled.*` make environments, and run at night.
#include "stacks/cpu_torch.h"
#include "stacks/provenance.h"
#include "stacks/stack.h"
#include "tests/command.h"
#include "tests/stacks/stack_files.h"

namespace tunefork {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::HasSubstr;
using testing::Not;
using testing::ThrowsMessage;

// Empty wheels in a folder stand for the package index.
class PinsOnAnIndex : public StackFiles {
 protected:
  static void SetUpTestSuite() {
    index.emplace();
    const fs::path python = python_with_tomllib();
    for (const std::string release : {"transformers-4.45.2", "transformers-4.46.2", "torch-2.14.1",
                                      "accelerate-1.2.1", "peft-0.15.2", "setuptools-80", "six-1"}) {
      const fs::path info = index->path() / (release + ".dist-info");
      const std::size_t dash = release.find('-');
      write_file(info / "METADATA", "Metadata-Version: 2.1\nName: " + release.substr(0, dash) +
                                        "\nVersion: " + release.substr(dash + 1) + "\n");
      write_file(info / "RECORD", "");
      run_program({{python, "-m", "zipfile", "-c", index->path() / (release + "-py3-none-any.whl"), info}});
    }
    // uv would otherwise ask every Python on PATH for its version, each time.
    const Environment settings{{"UV_DEFAULT_INDEX", index->path()},
                               {"UV_FIND_LINKS", index->path()},
                               {"UV_PYTHON_SEARCH_PATH", python.parent_path()}};
    for (const auto& [name, value] : settings) {
      before[name] = variable(name);
      setenv(name.c_str(), value.c_str(), 1);
    }
  }
  static void TearDownTestSuite() {
    for (const auto& [name, value] : before)
      value.empty() ? unsetenv(name.c_str()) : setenv(name.c_str(), value.c_str(), 1);
    index.reset();
  }

  std::string transformers_of(const std::string& argument) const {
    return resolve_recipe(recipe_of(argument), false, false).wanted["transformers"].version;
  }
  std::vector<std::string> notes_of(const std::string& argument) const {
    const Recipe recipe = recipe_of(argument);
    return account_of(parse_stack_argument(argument), recipe, resolve_recipe(recipe, true, false));
  }

  static inline std::optional<ScratchFolder> index;
  static inline Environment before;
};

class PinsOfAStack : public StackFiles {
 protected:
  static Stack installed(const std::string& argument) {
    return prepare_stack(parse_stack_argument(argument), false, [](const std::string&) {});
  }
};
using PinsInstalled = PinsOfAStack;

TEST_F(PinsOnAnIndex, SayWhatWasReadAndWhatWasNot) {
  file("base.txt", "transformers==4.45.2\n");
  EXPECT_THAT(
      notes_of(file("requirements.txt", "# pins\n-r base.txt\ntorch==2.14.1\npeft==0.9; os_name == 'nt'")),
      testing::ElementsAre(
          "Read from requirements.txt: transformers==4.45.2 (base.txt:1), torch==2.14.1 (line 3).",
          HasSubstr("peft==0.9 (line 4, under a marker) is not applied"),
          HasSubstr("does not ask for accelerate")));
  EXPECT_THAT([&] { notes_of(file("tools.txt", "six\n")); },
              ThrowsMessage<BadInput>(HasSubstr("asks for none of")));
  const std::string project =
      file("pyproject.toml",
           "[project]\ndependencies = ['torch==2.14.1']\noptional-dependencies.train = ['axolotl==0.5.2']");
  EXPECT_THAT([&] { notes_of(project); }, ThrowsMessage<BadInput>(HasSubstr("without extra train")));
}

TEST_F(PinsOnAnIndex, AreReadFromTheExtrasAndGroupsOfAProjectAndOfItsLock) {
  file("mine/pyproject.toml", "[project]\nname = 'mine'\nversion = '1'\n");
  const std::string project = file("pyproject.toml", R"([project]
name = "x"
version = "1"
requires-python = ">=3.11"
dependencies = []
optional-dependencies.old = ["transformers==4.45.2", "mine"]
[dependency-groups]
new = ["transformers==4.46.2", "mine"]
[tool.uv]
conflicts = [[{extra = "old"}, {group = "new"}]]
sources.mine = {path = "mine"}
)");
  ASSERT_EQ(
      run_program({{TUNEFORK_UV, "lock", "--python", python_with_tomllib(), "--project", folder.path()}})
          .status,
      0);
  const std::string lock = folder.path() / "uv.lock";
  for (const std::string& path : {project, lock, file("main.lock", read_file(lock)).string()}) {
    EXPECT_THAT(refusal_of(path), HasSubstr("does not say which pins to test")) << path;
    EXPECT_EQ(transformers_of(path + "[old]"), "4.45.2") << path;
    EXPECT_EQ(transformers_of(path + "[new]"), "4.46.2") << path;
  }
}

TEST_F(PinsOnAnIndex, AreNotReplacedByTheProjectOfTheWorkingFolder) {
  file("pyproject.toml", "[tool.uv]\noverride-dependencies = ['transformers==4.46.2']\n");
  const fs::path start = fs::current_path();
  fs::current_path(folder.path());
  EXPECT_NO_THROW(EXPECT_EQ(transformers_of("transformers==4.45.2"), "4.45.2"));
  fs::current_path(start);
}

TEST_F(PinsOnAnIndex, ThatAreWrongAreNamedByTheirOwnFileAndLine) {
  const std::string included = file("sub/base.txt", "six \\\n  >=1\n\ntorch=2.5\n");
  const std::map<std::string, std::string> places{
      {file("a.txt", "# pins\nsix\n-r sub/base.txt\n"), included + ":4"},
      {file("b.txt", "six\n-c sub/base.txt\n"), included + ":4"},
      {file("c.txt", "\n\nsix\n--bogus\n"), "c.txt:4"},
      {file("d.txt", "six\n\n-i http://localhost:port\n"), "d.txt:3"},
      {file("e.yml", "dependencies:\n- pip\n- pip:\n  - six\n  # why\n  - peft=1\n"), "e.yml:6"},
      {file("f.toml", "[project]\noptional-dependencies.train = ['peft=1']"), "f.toml, extra train"}};
  for (const auto& [path, place] : places) {
    EXPECT_THAT(
        [&] { transformers_of(path); },
        ThrowsMessage<BadInput>(AllOf(HasSubstr(place), Not(HasSubstr(scratch.path().filename().string())))));
  }
}

TEST_F(PinsOfAStack, MustBeWhatIsInstalled) {
  const Stack stack = installed("");
  const auto check = [&](const std::string& text, const std::vector<std::string>& left_out = {}) {
    require_pins_installed(recipe_of(file("pins.txt", text)), {}, stack.python.parent_path().parent_path(),
                           left_out);
  };
  EXPECT_NO_THROW(check("flash-attn==2.7.0", {"flash-attn"}));
  EXPECT_THROW(check("flash-attn==2.7.0"), CannotJudge);
  EXPECT_NO_THROW(
      check("torch==" + stack.packages.at("torch") + "+cu126\npeft>0.1\ntrl==0.1; os_name == 'nt'"));
  const std::string message = "pins.txt:1, but peft " + stack.packages.at("peft") + " was installed";
  EXPECT_THAT([&] { check("peft==0.15.2"); }, ThrowsMessage<CannotJudge>(HasSubstr(message)));
  EXPECT_THAT([&] { check("dependencies: [pytorch=2.5]"); },
              ThrowsMessage<CannotJudge>(HasSubstr("torch==2.5.*")));
}

TEST_F(PinsOnAnIndex, MayMoveToAnotherPythonUnlessTheyNameOne) {
  const std::string path = file("requirements.txt", "torch==2.14.1\n");
  const Recipe recipe = recipe_of(path);
  const Resolution first = resolve_recipe(recipe, false, false);
  EXPECT_THAT(other_pythons(recipe, first), Contains("3.13"));
  const auto moved = on_python("3.13", recipe, first, "2.14.1");
  ASSERT_TRUE(moved);
  EXPECT_THAT(conda_packages_of(moved->recipe, moved->resolution).specifications,
              testing::ElementsAre("python=3.13"));
  EXPECT_EQ(moved->torch.specification, "pytorch[version='==2.14.1',build='cpu*']");

  const Recipe marked = recipe_of(file("marked.txt", "torch==2.14.1\npeft==0.15.2; python_version < '3.13'"));
  EXPECT_FALSE(on_python("3.13", marked, resolve_recipe(marked, false, false), "2.14.1"));

  file(".python-version", "3.12\n");
  EXPECT_THAT(other_pythons(recipe_of(path), {.python = "3.12"}), testing::IsEmpty());
  EXPECT_THAT(why_cuda_torch(recipe_of(path), "2.14.1", "3.13"),
              AllOf(HasSubstr("for Python 3.12"), HasSubstr("several GB"), HasSubstr("With Python 3.13")));
}

TEST_F(PinsInstalled, ComeFromAnExtraWithACpuBuildOfTorch) {
  const Stack stack = installed(file(
      "pyproject.toml",
      "[project]\ndependencies = ['torch==2.14.1']\noptional-dependencies.train = ['transformers==4.45.2']"));
  EXPECT_EQ(stack.packages.at("transformers"), "4.45.2");
  EXPECT_EQ(stack.packages.at("torch"), "2.14.1");
  EXPECT_FALSE(stack.cuda_build);
  EXPECT_THAT(stack.notes, Contains(HasSubstr("transformers==4.45.2 (extra train)")));
}

TEST_F(PinsOfAStack, TellTwoBuildsOfOneVersionFromUrlsApart) {
  const fs::path venv = folder.path() / "venv";
  ASSERT_EQ(run_program({{installed("").python, "-m", "venv", "--without-pip", venv}}).status, 0);
  const fs::path packages = fs::directory_iterator(venv / "lib")->path() / "site-packages";
  for (const char* part : {"peft", "peft-1.0.dist-info"}) fs::create_directory(packages / part);
  write_file(packages / "peft-1.0.dist-info/METADATA", "Name: peft\nVersion: 1.0\n");
  write_file(packages / "peft-1.0.dist-info/direct_url.json",
             R"({"url": "https://builds.example/peft.whl", "archive_info": {}})");
  const auto source_with = [&](const std::string& code) {
    write_file(packages / "peft/__init__.py", code);
    return installed(venv).sources.at("peft");
  };
  EXPECT_THAT(source_with("alpha = 8"), AllOf(HasSubstr("from a URL"), source_with("alpha = 8")));
  EXPECT_NE(source_with("alpha = 8"), source_with("alpha = 16"));
}

using PrintedSecrets = PinsOfAStack;

TEST_F(PrintedSecrets, ReachNoTerminalReportOrReproducer) {
  const fs::path venv = folder.path() / "venv";
  ASSERT_EQ(
      run_program({{installed("").python, "-m", "venv", "--system-site-packages", "--without-pip", venv}})
          .status,
      0);
  write_file(fs::directory_iterator(venv / "lib")->path() / "site-packages/sitecustomize.py",
             R"(import os, torch
def backward(*_, **__):
    raise RuntimeError(os.environ["PGPASSWORD"] + " https://me:pa/ssw0rd@index.example")
torch.Tensor.backward = backward
)");
  const std::string id = "accumulation/equal-rows/llama-2-7b/full/single";
  const Environment password{{"PGPASSWORD", "c0rrect-horse"}};
  const CommandRun run({"--stack", venv, "--devices", "cpu", "--case", id}, password);
  const fs::path script = run.out.path() / "repro.py";
  const Finished written =
      tunefork_command({"repro", id, "--stack", venv, "--devices", "cpu", "--out", script}, password);
  const auto is_clean = Not(testing::AnyOf(HasSubstr("c0rrect-horse"), HasSubstr("ssw0rd")));
  for (const std::string& text : {run.finished.output, written.output, read_file(script)})
    EXPECT_THAT(text, AllOf(is_clean, HasSubstr("https://[secret]@")));
  for (const fs::path& report : fs::recursive_directory_iterator(run.out.path()))
    EXPECT_THAT(fs::is_directory(report) ? "" : read_file(report), is_clean) << report;
}

}  // namespace
}  // namespace tunefork
