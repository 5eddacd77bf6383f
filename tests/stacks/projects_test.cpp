// Extras, groups, Poetry's tables and lock files: every pin is read, or the file is refused.
#include "rehearse/input/configs.h"
#include "stacks/poetry.h"
#include "stacks/stack_file.h"
#include "tests/stacks/stack_files.h"

namespace tunefork {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::UnorderedElementsAre;

class Projects : public StackFiles {
 protected:
  std::string project(const std::string& rest) const {
    return file("pyproject.toml", "[project]\nname = 'my_model'\nversion = '1'\n" + rest);
  }
};

TEST_F(Projects, HaveTheExtrasThatNameALibraryRead) {
  const std::string path = project(R"(dependencies = ["torch==2.14.1"]
[project.optional-dependencies]
train = ["transformers==4.45.2", "datasets"]
all = ["My-Model[train, docs]"]
docs = ["sphinx"]
)");
  EXPECT_THAT(wanted_by(path), ElementsAre("torch==2.14.1", "transformers==4.45.2", "datasets", "sphinx"));
  EXPECT_THAT(recipe_of(path).read.choice, HasSubstr("with extra all, extra train, and without extra docs"));
  EXPECT_THAT(wanted_by(path + "[]"), ElementsAre("torch==2.14.1"));
  EXPECT_THAT(refusal_of(path + "[trian]"), HasSubstr("no extra or group 'trian'; it has all, docs, train"));
}

TEST_F(Projects, KeepThePinsOfTheExtrasThatAreNotInstalled) {
  const std::string path = project(R"(dependencies = ["transformers"]
optional-dependencies.fast = ["tokenizers[testing]==0.20.3; os_name == 'posix'", "ruff"]
)");
  EXPECT_THAT(wanted_by(path), ElementsAre("transformers"));
  EXPECT_THAT(texts_of(recipe_of(path).read.constraints),
              ElementsAre("tokenizers==0.20.3 ; os_name == 'posix'"));
  EXPECT_THAT(recipe_of(path + "[]").read.constraints, testing::IsEmpty());
}

TEST_F(Projects, HaveTheirGroupsReadWithThoseTheyInclude) {
  const std::string path = file("pyproject.toml", R"([dependency-groups]
Base_Pins = ["peft==0.15.2", {include-group = "train"}]
train = [{include-group = "base-pins"}, "trl<0.12"]
lint = ["ruff"]
)");
  EXPECT_THAT(wanted_by(path), UnorderedElementsAre("peft==0.15.2", "trl<0.12"));
  EXPECT_THAT(wanted_by(path + "[train, lint]"), UnorderedElementsAre("peft==0.15.2", "trl<0.12", "ruff"));
}

TEST_F(Projects, AreRefusedWhereTwoChoicesDisagree) {
  const std::string path = project(R"([project.optional-dependencies]
old = ["transformers==4.45.2"]
[dependency-groups]
new = ["transformers>=5"]
)");
  EXPECT_THAT(refusal_of(path),
              AllOf(HasSubstr("extra old has transformers==4.45.2, and group new has transformers>=5"),
                    HasSubstr("'" + path + "[old]'")));
  EXPECT_THAT(wanted_by(path + "[new]"), ElementsAre("transformers>=5"));
  EXPECT_THAT(
      refusal_of(project("dependencies = ['peft==0.15.2']\noptional-dependencies.old = ['peft==0.9']")),
      HasSubstr("its dependencies have peft==0.15.2, and extra old has peft==0.9"));
  EXPECT_THAT(refusal_of(project("optional-dependencies = {cpu = ['torch'], gpu = ['torch']}\n[tool.uv]\n"
                                 "conflicts = [[{extra = 'cpu'}, {extra = 'gpu'}]]")),
              HasSubstr("exclude each other"));
}

TEST_F(Projects, HaveTheTablesOfUvAndSetuptoolsRead) {
  file("base.txt", "torch==2.5.1\n");
  file("train.txt", "trl==0.12.0\n");
  const Recipe recipe = recipe_of(project(R"(dynamic = ["dependencies", "optional-dependencies"]
[tool.setuptools.dynamic]
dependencies = {file = "base.txt"}
optional-dependencies.train = {file = ["train.txt"]}
[tool.uv]
dev-dependencies = ["peft==0.15.2"]
constraint-dependencies = ["accelerate<1.3"]
override-dependencies = ["transformers==4.46.2"]
)"));
  EXPECT_THAT(texts_of(recipe.read.wanted), ElementsAre("torch==2.5.1", "trl==0.12.0", "peft==0.15.2"));
  EXPECT_THAT(texts_of(recipe.read.constraints), ElementsAre("accelerate<1.3"));
  EXPECT_THAT(texts_of(recipe.read.overrides), ElementsAre("transformers==4.46.2"));
}

TEST_F(Projects, AreRefusedByTheNameOfATableThatIsNotRead) {
  const std::map<std::string, std::string> refusals{
      {"[tool.pixi.dependencies]\npytorch = '2.5.*'", "tool.pixi.dependencies"},
      {"[tool.pdm.dev-dependencies]\ntest = ['peft==0.15.2']", "tool.pdm.dev-dependencies.test"},
      {"[tool.hatch.envs.default]\ndependencies = ['trl<0.12']", "tool.hatch.envs.default"},
      {"dynamic = ['optional-dependencies']", "extras that only its build knows"},
      {"optional_dependencies.train = ['trl==0.12.0']", "project.optional_dependencies"}};
  for (const auto& [table, name] : refusals)
    EXPECT_THAT(refusal_of(project("dependencies = ['torch']\n" + table)), HasSubstr(name));
  EXPECT_THAT(recipe_of((folder.path() / "pyproject.toml[]")).notes, ElementsAre(HasSubstr("were not read")));
  EXPECT_EQ(
      refusal_of(project("dependencies = ['torch']\nkeywords = ['peft']\n[tool.isort]\nknown = ['torch']\n"
                         "[build-system]\nrequires = ['torch==2.5.1']")),
      "");
  EXPECT_THAT(refusal_of(project("dependencies = ['torch'\nx")),
              AllOf(HasSubstr("not TOML"), HasSubstr("line 5")));
}

TEST_F(Projects, AsAFolderAreRefusedIfInstallingThemWouldDropPins) {
  project("dependencies = ['torch']\noptional-dependencies.train = ['transformers>=4.45']");
  const std::string path = folder.path();
  EXPECT_EQ(refusal_of(path), "");
  project("dependencies = ['torch']\noptional-dependencies.train = ['transformers>=4.45,<4.46']");
  file("requirements.txt", "peft==0.15.2\n");
  file("poetry.lock", "");
  EXPECT_THAT(refusal_of(path), AllOf(HasSubstr("/pyproject.toml'"), HasSubstr("/requirements.txt'"),
                                      HasSubstr("/poetry.lock'")));
  EXPECT_THAT(wanted_by(path + "[train]"), ElementsAre("torch", "transformers>=4.45,<4.46"));
  EXPECT_THAT(wanted_by(path + "[]"), ElementsAre(file_url(path)));
  EXPECT_THAT(refusal_of(path + " trl==0.12.0"), HasSubstr("would not read"));
  EXPECT_THAT(wanted_by(path + "[train] trl==0.12.0"),
              ElementsAre(file_url(path) + "[train]", "trl==0.12.0"));
  EXPECT_THAT(refusal_of(path + "[trian] trl==0.12.0"), HasSubstr("no extra 'trian'"));
  file("src/peft/__init__.py", "");
  EXPECT_THAT(wanted_by(path), ElementsAre(file_url(path)));
}

TEST(PoetryConstraints, MeanWhatPoetrySays) {
  const std::map<std::string, std::string> meanings{
      {"^4.45.2", ">=4.45.2,<5"}, {"^0.15.2", ">=0.15.2,<0.16"}, {"^0.0.3", ">=0.0.3,<0.0.4"},
      {"^0.0", ">=0.0,<0.1"},     {"~4.45.2", ">=4.45.2,<4.46"}, {"~4", ">=4,<5"},
      {"4.45.2", "==4.45.2"},     {"4.45.*", "==4.45.*"},        {"*", ""},
      {"~=4.45", "~=4.45"},       {">= 4.4 < 5", ">=4.4,<5"},    {"^1 || ^3", ">=1,<2||>=3,<4"}};
  for (const auto& [constraint, versions] : meanings) EXPECT_EQ(versions_from_poetry(constraint), versions);
  EXPECT_THROW(versions_from_poetry("latest"), BadInput);
}

TEST_F(Projects, OfPoetryHaveTheirGroupsAndExtrasRead) {
  const std::string path = file("pyproject.toml", R"([tool.poetry.dependencies]
python = ">=3.10,<3.12"
torch = [{version = "2.5.1", platform = "linux"}, {version = "2.2.2", python = "~3.10"}]
transformers = {version = "~4.45", optional = true, extras = ["torch"]}
[tool.poetry.extras]
train = ["Transformers"]
[tool.poetry.group.tuning.dependencies]
peft = {git = "git@example.invalid:me/peft.git", tag = "v1"}
[tool.poetry.dev-dependencies]
pytest = "^8"
)");
  EXPECT_THAT(wanted_by(path),
              UnorderedElementsAre("torch==2.5.1 ; (sys_platform == 'linux')",
                                   "torch==2.2.2 ; (python_version >= '3.10' and python_version < '3.11')",
                                   "transformers[torch]>=4.45,<4.46",
                                   "peft @ git+ssh://git@example.invalid/me/peft.git@v1"));
  EXPECT_THAT(recipe_of(path).pythons, ElementsAre("3.11", "3.10"));
  EXPECT_THAT(refusal_of(file("pyproject.toml", "[tool.poetry.dependencies]\ntrl = '^0.9 || ^0.12'")),
              HasSubstr("give poetry.lock"));
  EXPECT_THAT(refusal_of(file("pyproject.toml", "[tool.poetry.dependencies]\ntrl = 0.10")),
              HasSubstr("needs quotes"));
}

std::string poetry_package(const std::string& name, const std::string& version,
                           const std::string& rest = "") {
  return "[[package]]\nname = '" + name + "'\nversion = '" + version + "'\npython-versions = '*'\n" + rest +
         "\n";
}

TEST_F(Projects, PoetryLocksAreReadByTheirGroupsAndMarkers) {
  const std::string path =
      file("poetry.lock",
           poetry_package("torch", "2.5.1", "groups = ['main']\nmarkers = 'extra == \"new\"'") +
               poetry_package("torch", "2.4.1", "groups = ['main']\nmarkers = 'extra == \"old\"'") +
               poetry_package("transformers", "4.46.2", "groups = ['train']") +
               poetry_package("numpy", "1.26.4", "groups = ['main']\n[package.extras]\nsource = ['Cython']") +
               "[metadata]\npython-versions = '~3.11'");
  EXPECT_THAT(refusal_of(path), HasSubstr("extra new has torch==2.5.1, and extra old has torch==2.4.1"));
  const Recipe recipe = recipe_of(path + "[old]");
  EXPECT_THAT(texts_of(recipe.read.wanted),
              ElementsAre("numpy==1.26.4", "torch==2.4.1 ; (python_version >= '3')"));
  EXPECT_THAT(texts_of(recipe.read.constraints), ElementsAre("transformers==4.46.2"));
  EXPECT_THAT(recipe.pythons, ElementsAre("3.11"));
}

TEST_F(Projects, OldPoetryLocksLeaveOutWhatOnlyOtherSystemsNeed) {
  const Recipe recipe = recipe_of(file(
      "poetry.lock",
      poetry_package("transformers", "4.46.2",
                     "[package.dependencies]\ncolorama = {version = '*', markers = 'os_name == \"nt\"'}") +
          poetry_package("colorama", "0.4.6") +
          poetry_package("pywin32", "306", "files = [{file = 'pywin32-306-cp311-cp311-win32.whl'}]")));
  EXPECT_THAT(texts_of(recipe.read.wanted), ElementsAre("transformers==4.46.2"));
  EXPECT_THAT(texts_of(recipe.read.constraints), ElementsAre("colorama==0.4.6", "pywin32==306"));
}

TEST_F(Projects, PylockIsRead) {
  EXPECT_THAT(
      wanted_by(file("pylock.toml", R"(lock-version = "1.0"
[[packages]]
name = "peft"
version = "0.15.2"
marker = "'train' in extras"
[[packages]]
name = "trl"
vcs = {type = "git", url = "https://example.invalid/trl", commit-id = "abc"}
)")),
      ElementsAre("trl @ git+https://example.invalid/trl@abc", "peft==0.15.2 ; (python_version >= '3')"));
}

TEST_F(StackFiles, MayBeJsonWithAnEscapedEmoji) {
  const std::string waivers =
      R"("waivers": [{"cases": "a\/**", "causes": "b", "reason": "\"\u2705 \ud83d\ude80\\"}])";
  const std::string reason = "\"\u2705 \U0001F680\\";
  const StackRequest stack =
      parse_stack_argument(file("stack.json", R"({"pins": ["peft==0.15.2"], )" + waivers + "}"));
  EXPECT_THAT(stack.pins, ElementsAre("peft==0.15.2"));
  EXPECT_EQ(stack.waivers.at(0).reason, reason);
  EXPECT_EQ(read_waiver_file(file("waivers.json", "{\n\t" + waivers + "\n}")).at(0).reason, reason);
  EXPECT_THAT(
      wanted_by(file("conda.json", R"({"name": "\ud83d\ude80", "dependencies": [{"pip": ["trl"]}]})")),
      ElementsAre("trl"));
  EXPECT_THAT(refusal_of(file("stack.json", "{" + waivers + ",\n\"pins\": \"trl\",\n\"nmae\": 1}")),
              HasSubstr("stack.json:3: unknown key 'nmae'"));
  EXPECT_THAT(refusal_of(file("stack.json", R"({"pins": "trl", )" + waivers + ",}")),
              HasSubstr("a comma too many"));
}

using JobConfigs = StackFiles;

TEST_F(JobConfigs, MayHaveAnEscapedEmoji) {
  Settings settings;
  read_config(file("job.json", R"({"run_name": "first try \u2705 \ud83d\ude80"})"), "", settings);
  EXPECT_EQ(settings.text("run_name"), "first try \u2705 \U0001F680");
}

}  // namespace
}  // namespace tunefork
