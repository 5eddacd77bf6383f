#include "rehearse/input/shell.h"

#include <fmt/ranges.h>
#include <gmock/gmock.h>

#include "base/errors.h"
#include "base/places.h"
#include "base/process.h"
#include "base/random.h"

namespace tunefork {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Optional;
using testing::ThrowsMessage;

Words last_command(const std::string& script) { return read_commands(script).back().words; }

template <class Items>
auto any_of(const Items& items, Random& random) {
  return items[random.between(0, std::ssize(items))];
}

std::string expression(Random& random, int depth) {
  if (depth == 0) return any_of(Words{"7", "N", "$N", "${M}", "-3", "010"}, random);
  const std::string text = expression(random, depth - 1) +
                           any_of(Words{" + ", " - ", " * ", " < ", " == "}, random) +
                           expression(random, random.between(0, depth));
  return random.between(0, 2) == 0 ? "( " + text + ")" + any_of(Words{"", " / 2", "%5", "**2"}, random)
                                   : text;
}

// bash is the oracle, on scripts that this test has made.
TEST(Shell, ExpandsSeededScriptsAsBashDoes) {
  const std::string preamble = "N=4; M=$((N+1))\nS='a  b' E=\nL=(x 'y z' # two\n $N)\nL+=(w); S+=c\n";
  const Words pieces{"w",       "--k=",           "$N/",     "${S}",     "\"$S\"",    "'$S \" '",
                     "\\ ",     "\"\\\"\\$\\n\"", "\"$E\"",  "${E}",     "${E:-d e}", "${U-u}",
                     "${N:+p}", "\"${L[@]}\"",    "${L[1]}", "${#L[@]}", "\\\n",      "\"${S}_${U:-\"q\"}\""};
  Random random(0, "shell");
  std::string script = preamble;
  constexpr int commands = 300;
  for (int i = 0; i < commands; ++i) {
    script += "printf '<%s>' start";
    for (int word = 0; word < 3; ++word) {
      script += " ";
      for (auto parts = random.between(1, 4); parts > 0; --parts) script += any_of(pieces, random);
    }
    script += fmt::format(" $(( {} )){}", expression(random, 3),
                          any_of(Words{"\n", " ;", " # c\n\n", " 2>&1 &&\n"}, random));
  }
  script += "true";
  std::string ours;
  for (const ShellCommand& command : read_commands(script)) {
    for (std::size_t i = 2; i < command.words.size(); ++i) ours += "<" + command.words[i] + ">";
  }
  const ScratchFolder folder;
  write_file(folder.path() / "script", script);
  EXPECT_EQ(ours, run_program({{"bash", folder.path() / "script"}}).output);
}

TEST(Shell, ReadsOrRefusesAnySeededNoise) {
  const Words pieces{"$",         "(",     ")",  "{", "}",  "[",  "]", "\"",   "'",
                     "`",         "\\",    "\n", " ", "a",  "=",  "1", "if ",  "fi",
                     "for a in ", "eval ", "<<", "#", "&&", ":-", "@", "\xFF", "test "};
  Random random(1, "noise");
  int read = 0;
  for (int i = 0; i < 1500; ++i) {
    std::string script;
    for (auto parts = random.between(1, 14); parts > 0; --parts) script += any_of(pieces, random);
    try {
      for (const ShellCommand& command : read_commands(script)) ASSERT_FALSE(command.words.empty()) << script;
      ++read;
    } catch (const BadInput& error) {
      ASSERT_THAT(error.what(), testing::StartsWith("line ")) << script;
    }
  }
  EXPECT_GT(read, 300);
}

TEST(Shell, RunsNothingAndSaysWhatItCannotKnow) {
  const ScratchFolder folder;
  const std::string touch = "touch " + (folder.path() / "ran").string();
  const Words words = last_command(fmt::format(
      "{0}\neval '{0}'\nA=$({0})\nif [ -f x ]; then B=1; fi\ntrain $A `{0}` $((B+1)) $((NOWHERE*2))", touch));
  EXPECT_TRUE(fs::is_empty(folder.path()));
  EXPECT_THAT(why_unknown(words.at(1)), Optional(HasSubstr("running touch")));
  EXPECT_THAT(why_unknown(words.at(3)), Optional(HasSubstr("$B is set on line 4, under a condition")));
  EXPECT_THAT(why_unknown(words.at(4)), Optional(HasSubstr("$NOWHERE is not set")));
}

TEST(Shell, FollowsConditionsThatItCanDecide) {
  EXPECT_THAT(last_command("N=2\nif [ $N -gt 4 ]; then A=x; elif [[ \"$N\" == 2 ]]\nthen A=y\nelse A=z; fi\n"
                           "[ -z \"$UNSET\" ] && B=1\n[ $N = 2 ] || B=2\n"
                           "while [ $# -gt 0 ]; do case $1 in -a) A=$2;; esac; shift; done\n"
                           "cat <<EOF\nA=no 'unbalanced\nEOF\nfor lr in 1e-4 2e-4; do\n srun bash -c \"train "
                           "$A \\$B $lr $(expr 16 / $N)\" >log 2>&1\ndone"),
              ElementsAre("train", "y", "1", "1e-4", "8"));
}

TEST(Shell, FollowsAListOfAndAndOr) {
  EXPECT_THAT(last_command("G=v100; P=none; [ $G = a100 ] && P=bf16 || P=fp16\n"
                           "[ $G = v100 ] && Q=1 || Q=2; [ $G = v100 ] || R=1 && R=2; train $P $Q $R"),
              ElementsAre("train", "fp16", "1", "2"));
}

TEST(Shell, KeepsAValueBeforeACommandForThatCommandAlone) {
  const auto commands = read_commands("A=1; A=2 CUDA_VISIBLE_DEVICES=0 python prepare.py\ntrain $A");
  EXPECT_EQ(commands.front().visible_gpus, "0");
  EXPECT_EQ(commands.back().visible_gpus, read_commands("train").back().visible_gpus);
  EXPECT_THAT(commands.back().words, ElementsAre("train", "1"));
}

TEST(Shell, RefusesWhatIsBrokenOrBeyondItsLimits) {
  std::string doubling = "A=xx\n";
  for (int i = 0; i < 60; ++i) doubling += "A=$A$A\n";
  const std::map<std::string, std::string> refusals{
      {"a\nb 'c\nd", "line 2: a ' is never closed"},
      {"a $" + std::string(100'000, '('), "nest more than 32 deep"},
      {"A='eval $A'; eval $A", "nest more than 32 deep"},
      {doubling, "grows beyond"}};
  for (const auto& [script, message] : refusals)
    EXPECT_THAT([&] { read_commands(script); }, ThrowsMessage<BadInput>(HasSubstr(message)));
}

}  // namespace
}  // namespace tunefork
