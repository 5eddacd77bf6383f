#include "stacks/requirements.h"

#include <gmock/gmock.h>

#include "base/errors.h"
#include "tests/stacks/stack_files.h"

namespace tunefork {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

TEST_F(StackFiles, FollowIncludesInAnyEncoding) {
  file("sub/base.txt", std::string("\xFF\xFE"
                                   "a\0\r\0\n\0-\0c\0 \0c\0",
                                   16));
  file("sub/c", "\xEF\xBB\xBFnumpy<2\r\n");
  const Requirements found = read(
      "# pins\n-r sub/base.txt  # shared\nb[x]==1 \\\n  --hash=sha256:00\nc @ "
      "git+https://example.invalid/c@v1#subdirectory=c\n");
  EXPECT_THAT(texts_of(found.wanted), ElementsAre("a", "b[x]==1    --hash=sha256:00",
                                                  "c @ git+https://example.invalid/c@v1#subdirectory=c"));
  EXPECT_THAT(texts_of(found.constraints), ElementsAre("numpy<2"));
}

TEST_F(StackFiles, StartRelativePathsAtTheirOwnFolder) {
  const std::string url = file_url(file("my lib/setup.py", "").parent_path());
  EXPECT_THAT(url, testing::EndsWith("/my%20lib"));
  EXPECT_THAT(
      texts_of(read("-e './my lib'\n./my lib[x] ; os_name == 'posix'\nlib @ file:./my lib\nd!=2.3.*,~=2.1\ne "
                    "; sys_platform == 'a/b'")
                   .wanted),
      ElementsAre("-e " + url + " ", url + "[x]  ; os_name == 'posix'", "lib @ " + url + " ",
                  "d!=2.3.*,~=2.1", "e ; sys_platform == 'a/b'"));
}

TEST_F(StackFiles, ThatCannotMeanWhatTheySayAreRefused) {
  const std::map<std::string, std::string> refusals{
      {"-r requirements.txt", "includes itself"},
      {"-r gone.txt", "gone.txt, which does not exist"},
      {"-e ./gone", "./gone, which does not exist"},
      {"torch @ file:///gone/feedstock_root/pytorch_1/work", "pip list --format=freeze"},
      {"# nothing", "names no package"},
      {"[project]\nname = 'x'", "no 'dependencies'"},
      {"[packages]\ntorch = '==2.5.1'", "pipenv requirements"},
      {"[[package]]\nname = 'torch'\n[metadata]\nlock_version = '4.5.0'", "pdm export"},
      {"[dependencies]\npytorch = '2.5.*'", "a file of pixi"},
      {"@EXPLICIT", "conda env export"},
      {"[options]\ninstall_requires = torch==2.5.1", "give its folder"},
      {"[[package]]\nname = 'x'", "not uv's lock file"},
      {"dependencies:\n - pipp: [a]", "unknown key 'pipp'"}};
  for (const auto& [text, message] : refusals)
    EXPECT_THAT([&] { recipe_of(file("requirements.txt", text)); },
                ThrowsMessage<BadInput>(HasSubstr(message)));
}

TEST_F(StackFiles, FromConda) {
  const Recipe recipe = recipe_of(
      file("environment.yml",
           "\xEF\xBB\xBFname: x\r\nchannels: [conda-forge, nodefaults]\r\ndependencies:\r\n- "
           "python=3.10.4\r\n- pytorch=2.5\r\n- pytorch-cuda=12.1\r\n- pip:\r\n  - peft==0.15.2\r\n"));
  EXPECT_THAT(recipe.pythons, ElementsAre("3.10"));
  EXPECT_THAT(recipe.conda.specifications, ElementsAre("python=3.10.4", "pytorch=2.5"));
  EXPECT_THAT(recipe.notes, ElementsAre(HasSubstr("pytorch-cuda is left out")));
  EXPECT_TRUE(comes_from_conda(recipe, "torch"));
  EXPECT_EQ(read_file(recipe.wanted.at(0)), "peft==0.15.2\n");
}

TEST_F(StackFiles, ChooseAPythonThatTheProjectAllows) {
  const fs::path project =
      file("pyproject.toml", "[project]\nrequires-python = '>=3.10.2, <3.12'\ndependencies = []\n");
  EXPECT_THAT(recipe_of(project).pythons, ElementsAre("3.11", "3.10"));
  file(".python-version", "3.10.9\n");
  EXPECT_THAT(recipe_of(project).pythons, ElementsAre("3.10"));
  EXPECT_FALSE(admits_python("~=3.11.0", "3.12"));
  EXPECT_TRUE(admits_python("~=3.11", "3.12"));
  EXPECT_FALSE(admits_python("==3.11.*", "3.12"));
}

TEST_F(StackFiles, MayBeACheckout) {
  const fs::path checkout = file("peft/setup.py", "").parent_path();
  EXPECT_THAT(parse_stack_argument(checkout).pins, ElementsAre(file_url(checkout)));
  EXPECT_THAT(
      parse_stack_argument("a==1 -e " + checkout.string() + " b @ git+https://example.invalid/b@v1").pins,
      ElementsAre("a==1", file_url(checkout), "b@git+https://example.invalid/b@v1"));
}

TEST(DeviceBuilds, AreFoundInAnyFile) {
  EXPECT_THAT(device_builds("\"Torch == 2.5.1+cu126\", own==1.0+local"),
              ElementsAre(testing::Pair("torch", "2.5.1+cu126")));
}

}  // namespace
}  // namespace tunefork
