// gate, bisect, recommend and repro as a user runs them. `Pinning.*` install many releases, and run at night.
#include <gmock/gmock.h>

#include "gate/repro/repro.h"
#include "stacks/releases.h"
#include "tests/command.h"

namespace tunefork {
namespace {

using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;

const std::string companions = "python==3.11 torch==2.5.1 accelerate==1.2.1 peft==0.15.2";
const std::string later = "python==3.12 torch==2.13.0 transformers==4.56.2 accelerate==1.13.0 peft==0.18.1";
const std::string smoothing = "loss/label-smoothing/llama-2-7b/full/single";
const std::string ragged = "accumulation/ragged-rows/llama-2-7b/full/single";

std::string with_transformers(const std::string& version) {
  return version == "4.56.2" ? later : companions + " transformers==" + version;
}

Stack stack_of(const std::string& argument) {
  return prepare_stack(parse_stack_argument(argument), false, [](const std::string&) {});
}

class Verb : public testing::Test {
 protected:
  Finished command(std::vector<std::string> arguments, const std::string& out = "out") const {
    arguments.insert(arguments.end(), {"--devices", "cpu", "--out", folder.path() / out});
    return tunefork_command(arguments);
  }
  Finished gate(const std::string& baseline, const std::string& candidate, const std::string& glob,
                const std::string& out = "out") const {
    return command({"gate", "--baseline", baseline, "--candidate", candidate, "--case", glob}, out);
  }
  std::string file(const std::string& name, const std::string& text) const {
    write_file(folder.path() / name, text);
    return folder.path() / name;
  }

  ScratchFolder folder;
};
using GateCommand = Verb;
using Pinning = Verb;

// On two releases that the known answers install anyway.
TEST_F(GateCommand, FindsARegressionThatTheCandidateCannotWaive) {
  const std::string candidate = file(
      "pins.yml",
      "pins: [python==3.11, torch==2.5.1, accelerate==1.2.1, peft==0.15.2, transformers==4.46.2]\nwaivers: "
      "[{cases: '**', causes: ranks-not-synchronised, reason: Trust me.}]");
  const std::string id = "data_parallel/equal-rows/llama-2-7b/full/ddp2";
  const Finished first = gate(with_transformers("4.56.2"), candidate, id, "first");
  EXPECT_EQ(first.status, 1) << first.output;
  EXPECT_THAT(first.output, HasSubstr("transformers 4.56.2 → 4.46.2"));

  const std::string stored = folder.path() / "first";
  const Finished again = gate(with_transformers("4.56.2"), stored, id);
  EXPECT_EQ(again.status, 1);
  EXPECT_THAT(again.output,
              testing::AllOf(HasSubstr("is unchanged, so its results"), Not(HasSubstr("Importing"))));
  const std::string waivers =
      file("waivers.yml", "waivers: [{cases: '**', causes: ranks-not-synchronised, reason: Agreed.}]");
  EXPECT_EQ(command({"gate", "--baseline", with_transformers("4.56.2"), "--candidate", stored, "--waivers",
                     waivers})
                .status,
            0);
  EXPECT_THAT(gate(stored, stored, id, "first").output, HasSubstr("would overwrite"));
  EXPECT_EQ(gate(stored, file("cut.json", "{\"schema\": 1, \"sta"), id).status, 2);
  const Finished partial =
      gate(stored, file("partial.json", R"({"schema": 1, "complete": false, "stacks": []})"), id);
  EXPECT_EQ(partial.status, 125);
  EXPECT_THAT(partial.output, HasSubstr("Could not compare: the results are incomplete."));
}

TEST_F(GateCommand, SeesUnexplainedGradientsGetWorseOnTheBaselinesSeedAndDevices) {
  const auto scaling = [&](const std::string& factor) {
    return file(factor + ".py",
                "import accelerate\naccelerate.Accelerator.backward = lambda self, loss, **_: (" + factor +
                    " * loss).backward()\n");
  };
  const std::string id = "models/architecture/llama-2-7b/full/single";
  ASSERT_EQ(command({"run", "--case", id, "--seed", "3", "--plugin", scaling("1.002")}, "before").status, 1);
  const Finished gated =
      tunefork_command({"gate", "--baseline", folder.path() / "before", "--candidate", "default", "--plugin",
                        scaling("50"), "--out", folder.path() / "out"});
  EXPECT_EQ(gated.status, 1);
  EXPECT_THAT(
      gated.output,
      HasSubstr("fail (unexplained) on both; the error of the check 'gradients' grew from 0.002 to 49"));
  const Results results = read_results(folder.path() / "out");
  EXPECT_EQ(results.seed, 3);
  EXPECT_EQ(results.stacks.at(1).devices, "cpu");
}

TEST_F(GateCommand, WritesAReproducerThatFailsOnTheBadStackAndNotOnAFixedOne) {
  const Finished written = command(
      {"repro", "data_parallel/equal-rows/llama-2-7b/full/ddp2", "--stack", with_transformers("4.46.2")},
      "repro.py");
  EXPECT_EQ(written.status, 0) << written.output;
  EXPECT_THAT(written.output,
              testing::AllOf(HasSubstr("torchrun --nproc-per-node 2"), HasSubstr("It shows the defect")));
  const Finished fixed =
      run_reproducer({.layout = {Strategy::ddp, 2}}, stack_of(""), folder.path() / "repro.py");
  EXPECT_EQ(fixed.status, 0) << fixed.output;
}

TEST_F(GateCommand, WritesAReproducerThatSeesWhetherAutocastRuns) {
  const std::string autocast = "precision/bf16-autocast/llama-2-7b/full/";
  const Finished ignored = tunefork_command(
      {"repro", autocast + "dp2", "--devices", "virtual", "--out", folder.path() / "repro.py"});
  EXPECT_EQ(ignored.status, 0) << ignored.output;
  const Finished honoured = command({"repro", autocast + "single"}, "repro.py");
  EXPECT_EQ(honoured.status, 0) << honoured.output;
  EXPECT_THAT(read_file(folder.path() / "repro.py"), HasSubstr("dtypes == {torch.bfloat16}"));
}

TEST_F(GateCommand, HasAReproducerThatPassesRuffForEveryCase) {
  int count = 0;
  std::set<std::string> scenarios;
  for (Case entry : all_cases()) {
    if (entry.job.task == Task::collect_natively) continue;
    if (has_own_oracle(entry.job)) {
      // In a run, the stack supplies these. They are all that the models of one scenario differ in.
      if (!scenarios.insert(entry.id.substr(0, entry.id.find('/', entry.id.find('/') + 1))).second) continue;
      entry.job.shape.config = R"({"model_type": "phi3"})";
      entry.job.shape.image_inputs = "{}";
    }
    file(std::to_string(++count) + ".py", reproducer(entry, {"", {"Raised \"\"\" \\N"}}, "repro.py"));
  }
  // With its default rules, and with ours but for annotations and the length of lines.
  for (const char* rules : {"--ignore=E501", "--config=" TUNEFORK_TESTS "/../ruff.toml"}) {
    const Finished ruff =
        run_program({{TUNEFORK_UV, "tool", "run", "ruff@0.16", "check", "--no-cache", "--target-version=py39",
                      "--extend-ignore=ANN,E501", rules, folder.path()}});
    EXPECT_EQ(ruff.status, 0) << ruff.output;
  }
}

TEST_F(GateCommand, SeesYankedReleasesAndRecommendsNone) {
  EXPECT_THAT(releases_between("transformers", "4.45.2", "4.46.3"),
              testing::ElementsAre("4.46.0", "4.46.1", "4.46.2"));
  const Finished refused = command({"recommend", "--stack", with_transformers("4.46.0")});
  EXPECT_EQ(refused.status, 125);
  EXPECT_THAT(refused.output, HasSubstr("4.46.0, which was yanked"));
}

TEST_F(Pinning, GateFindsTheRegressionOf4_47AndTheFixOf4_49) {
  EXPECT_EQ(
      gate(with_transformers("4.46.3"), with_transformers("4.47.0"), "accumulation/*/llama-2-7b/full/single")
          .status,
      1);
  const Finished fixed = gate(with_transformers("4.48.3"), with_transformers("4.49.0"),
                              "classification/pad-inside-row/llama-2-7b/full/single");
  EXPECT_EQ(fixed.status, 0);
  EXPECT_THAT(fixed.output, HasSubstr("No regression. 1 fix."));
}

TEST_F(Pinning, BisectNamesAYankedRelease) {
  const Finished found =
      command({"bisect", "transformers", "4.45.2", "4.46.3", "--stack", companions, "--case", smoothing});
  EXPECT_EQ(found.status, 0);
  EXPECT_THAT(found.output, EndsWith("The first release that differs is transformers 4.46.0\n"));
}

TEST_F(Pinning, RecommendStepsBackToPinsThatPass) {
  const Finished found =
      command({"recommend", "--stack", companions + " transformers>=4.45,<=4.46.1", "--case", smoothing});
  EXPECT_EQ(found.status, 0) << found.output;
  EXPECT_THAT(last_lines(found.output, 1), HasSubstr("transformers==4.45.2"));
}

TEST_F(Pinning, ReproducersTellBadReleasesFromFixedOnes) {
  const std::vector<std::array<std::string, 3>> defects{
      {ragged, "4.45.2", "4.46.3"},
      {"accumulation/equal-rows/llama-2-7b/full/single", "4.47.0", "4.46.3"},
      {"classification/pad-inside-row/llama-2-7b/full/single", "4.48.3", "4.49.0"},
      {"last_batch/short-window/llama-2-7b/full/single", "4.45.2", "4.56.2"},
      {"data_parallel/ragged-rows/llama-2-7b/full/ddp2", "4.49.0", "4.56.2"},
      {"loss/first-label/llama-2-7b/full/single", "4.49.0", ""},
      {"checkpoint/resume-short-window/llama-2-7b/full/single", "4.56.2", ""},
      {"checkpoint/resume-second-epoch/llama-2-7b/full/single", "4.56.2", ""},
      {"incidents/5b-window-at-epoch-end/granite-20b/full/fsdp1x2", "4.46.3", ""}};
  for (const auto& [id, bad, fixed] : defects) {
    const Finished written = command({"repro", id, "--stack", with_transformers(bad)}, "repro.py");
    EXPECT_THAT(written.output, HasSubstr("It shows the defect")) << id;
    const Finished ran =
        run_reproducer(select_cases(Profile::full, {id}).front().job,
                       stack_of(fixed.empty() ? "" : with_transformers(fixed)), folder.path() / "repro.py");
    EXPECT_EQ(ran.status, 0) << id << "\n" << ran.output;
  }
}

TEST_F(Pinning, EveryKindOfFileMakesItsStack) {
  file("base.txt",
       "\xEF\xBB\xBF"
       "torch==2.5.1+cu126\r\ntorchvision==0.20.1+cu126\r\nflash-attn==2.7.0.post2\r\npywin32; os_name == "
       "'nt'\r\n");
  file("limits.txt", "transformers<4.46.3\n");
  const std::string project =
      file("project/pyproject.toml",
           "[project]\nname = 'mine'\nversion = '1'\nrequires-python = '==3.11.*'\ndependencies = "
           "['torch==2.5.1', 'transformers==4.46.2', 'accelerate==1.2.1', 'peft==0.15.2']\n");
  ASSERT_EQ(run_program({{TUNEFORK_UV, "lock", "--project", fs::path(project).parent_path()}}).status, 0);
  for (const std::string& path :
       {file("requirements.txt",
             "-r base.txt\n-c "
             "limits.txt\ntransformers[torch]~=4.46.0,!=4.45.*\naccelerate==1.2.1\npeft==0.15.2\n"),
        file("environment.yml",
             "channels: [conda-forge]\ndependencies:\n- python=3.11\n- pytorch=2.5.1\n- pip\n- pip: "
             "[transformers==4.46.2, accelerate==1.2.1, peft==0.15.2]\n"),
        project, file("alone/main.lock", "\xEF\xBB\xBF" + read_file(folder.path() / "project/uv.lock"))}) {
    const CommandRun run({"--stack", path, "--devices", "cpu", "--case", ragged});
    ASSERT_EQ(run.finished.status, 0) << path << "\n" << run.finished.output;
    EXPECT_EQ(run.stack().packages.at("transformers"), "4.46.2") << path;
    EXPECT_THAT(run.stack().packages.at("torch"), testing::StartsWith("2.5.1")) << path;
  }
}

TEST_F(Pinning, ACheckoutIsJudgedAsItIsNow) {
  const std::string pins = with_transformers("4.46.3");
  fs::create_directories(folder.path() / "accelerate");
  fs::copy(stack_of(pins).folders.at("accelerate"), folder.path() / "accelerate/accelerate",
           fs::copy_options::recursive);
  file("accelerate/pyproject.toml",
       "[project]\nname = 'accelerate'\nversion = '1.2.1'\ndependencies = ['psutil']\n");
  const std::string checkout = "python==3.11 torch==2.5.1 peft==0.15.2 transformers==4.46.3 " +
                               (folder.path() / "accelerate").string();
  const Finished same = gate(pins, checkout, ragged);
  EXPECT_EQ(same.status, 0) << same.output;
  EXPECT_THAT(same.output, HasSubstr("accelerate 1.2.1 → 1.2.1 (checkout "));

  const fs::path source = folder.path() / "accelerate/accelerate/accelerator.py";
  file("accelerate/accelerate/accelerator.py",
       read_file(source) + "\nAccelerator.backward = lambda self, loss, **_: (3 * loss).backward()\n");
  EXPECT_EQ(gate(pins, checkout, ragged).status, 1);
}

}  // namespace
}  // namespace tunefork
