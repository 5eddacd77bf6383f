#include <gmock/gmock.h>

#include <set>

#include "fixtures/rows.h"
#include "fixtures/safetensors.h"
#include "fixtures/shapes.h"
#include "fixtures/stack_file.h"
#include "records/errors.h"
#include "records/places.h"

namespace tunefork {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(Shapes, HaveThePublishedNumbersOfParameters) {
  const std::map<std::string, std::int64_t> counts{
      {"llama-2-7b", 6'738'415'616},   {"llama-2-13b", 13'015'864'320}, {"qwen2.5-14b", 14'770'033'664},
      {"falcon-7b", 6'921'720'704},    {"falcon2-11b", 11'102'822'400}, {"granite-20b", 20'066'993'152},
      {"llama-3.1-8b", 8'030'261'248}, {"mistral-7b", 7'241'732'096},   {"qwen3-4b", 4'022'468'096},
      {"gpt2", 124'439'808},           {"bert-base", 109'482'240}};
  for (const auto& [id, count] : counts)
    EXPECT_EQ(elements(checkpoint_parameters(shape_named(id + "@full"))), count) << id;
}

TEST(Rows, AreDistinctAndFollowTheSeed) {
  Job job{.rows = {.count = 200, .ragged = true}, .shape = shape_named("llama-2-7b")};
  std::set<Tokens> seen;
  for (const Row& row : make_rows(job)) seen.insert(row.tokens);
  EXPECT_EQ(seen.size(), 200);
  EXPECT_TRUE(seen.contains(make_rows(job)[5].tokens));
  job.seed = 1;
  EXPECT_FALSE(seen.contains(make_rows(job)[5].tokens));
}

TEST(Safetensors, AreReadFromShardsAndRefusedWhenCutOff) {
  const ScratchFolder folder;
  const std::vector<Parameter> parameters{{"a", {3, 5}}, {"b", {7}}, {"c", {2}}};
  write_checkpoint(
      folder.path(), parameters,
      [](const Parameter& p, auto values) { std::ranges::fill(values, p.name[0]); }, 16);
  const StoredTensors tensors = read_checkpoint(folder.path());
  ASSERT_EQ(tensors.size(), 3);
  EXPECT_EQ(tensors.at("b").shape, std::vector<std::int64_t>{7});
  EXPECT_EQ(*tensors.at("c").data, std::byte{'c'});

  const fs::path shard = folder.path() / "model-00002-of-00002.safetensors";
  write_file(shard, read_file(shard).substr(0, fs::file_size(shard) - 1));
  EXPECT_THAT([&] { read_checkpoint(folder.path()); }, ThrowsMessage<CannotJudge>(HasSubstr("cut off")));
}

TEST(WaiverFile, SaysWhereItIsWrong) {
  const ScratchFolder folder;
  const auto read = [&](const std::string& text) {
    write_file(folder.path() / "w.yml", text);
    return read_waiver_file(folder.path() / "w.yml");
  };
  EXPECT_EQ(read("waivers:\n- {cases: 'loss/**', causes: [rank-mean], reason: Known.}").at(0).reason,
            "Known.");
  const std::map<std::string, std::string> refusals{
      {"waivers:\n- {cases: a, cause: b, reason: c}", "w.yml:2: unknown key 'cause'"},
      {"waivers:\n- {cases: a, causes: b}", "'reason' is missing"},
      {"waivers:\n- {cases: a, causes: unexplained, reason: c}", "cannot be waived"},
      {"waivers: []\nwaivers: []", "occurs twice"},
      {"schema: 2\nwaivers: []", "schema '2'"},
      {"waivers: [", "w.yml:"},
      {"", "must be a mapping"}};
  for (const auto& [text, message] : refusals)
    EXPECT_THAT([&] { read(text); }, ThrowsMessage<BadInput>(HasSubstr(message)));
}

}  // namespace
}  // namespace tunefork
