#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "base/enums.h"
#include "base/random.h"
#include "tests/reference/distance.h"
#include "tests/staged_job.h"

namespace tunefork {
namespace {

// Each tensor's gradient, along a random direction, against the central difference of the loss.
void expect_finite_differences_agree(const Job& recipe, const std::string& model) {
  const StagedJob staged(recipe, model);
  const Tensors gradients = staged.oracle.score(staged.weights, staged.job.materials.data).gradients;
  ASSERT_GT(norm(gradients), 0);
  for (const auto& [name, gradient] : gradients) {
    constexpr double step = 1e-6;
    Random random(0, name);
    Values direction(gradient.size());
    for (double& element : direction) element = static_cast<double>(random.between(-100, 100)) / 100;
    const auto loss_at = [&](double offset) {
      Tensors moved = staged.weights;
      moved[name] += offset * direction;
      return staged.oracle.score(moved, staged.job.materials.data).loss;
    };
    EXPECT_NEAR((loss_at(step) - loss_at(-step)) / (2 * step), dot(gradient, direction),
                1e-6 * norm(gradients))
        << model << " " << name;
  }
}

TEST(Reference, GradientsOfEveryArchitectureMatchFiniteDifferences) {
  for (const Architecture architecture : every<Architecture>()) {
    const Model& model = model_of(architecture);
    for (const auto& [shape, heads] : model.shapes) {
      if (shape.size == Size::published) continue;
      const ObjectiveSettings objective{.head = model.is_encoder ? Head::single_label : Head::causal,
                                        .load_balancing = shape.experts > 0 ? 0.5 : 0};
      expect_finite_differences_agree({.objective = objective, .rows = {.count = 2, .ragged = true}},
                                      shape.id);
    }
  }
}

TEST(Reference, GradientsOfEveryHeadAndMethodMatchFiniteDifferences) {
  for (const Job& job :
       std::vector<Job>{{.objective = {.head = Head::single_label, .label_smoothing = 0.1}},
                        {.objective = {.head = Head::multi_label}},
                        {.objective = {.head = Head::regression}},
                        {.objective = {.label_smoothing = 0.1}},
                        {.adapter = {.method = Method::lora, .all_linear = true}},
                        {.adapter = {.method = Method::lora, .targets = {"embed_tokens", "lm_head"}}},
                        {.adapter = {.method = Method::prompt}},
                        {.adapter = {.method = Method::prefix}}}) {
    expect_finite_differences_agree(job, "llama-3.1-8b");
  }
}

TEST(Reference, PaddingRowOrderAndMicroBatchesChangeNothing) {
  const StagedJob staged({.rows = {.count = 5, .ragged = true},
                          .loader = {.padding = Side::left},
                          .adapter = {.method = Method::prompt}});
  const Score whole = staged.oracle.score(staged.weights, staged.job.materials.data);
  EXPECT_TRUE(rc::check([&] {
    std::vector<Row> rows = staged.job.materials.data;
    for (Row& row : rows) std::swap(row, rows[*rc::gen::inRange(0, 5)]);
    const auto cut = rows.begin() + *rc::gen::inRange(0, 6);
    Tensors sum =
        staged.oracle.score(staged.weights, {rows.begin(), cut}, *rc::gen::inRange(16, 64)).gradients;
    add_scaled(sum, staged.oracle.score(staged.weights, {cut, rows.end()}).gradients, 1);
    RC_ASSERT(distance(sum, whole.gradients) < 1e-12);
  }));
}

TEST(Reference, APackedRowScoresAsItsDocumentsDoApart) {
  // Qwen3.5's delta net must also forget its state between them.
  for (const char* model : {"llama-2-7b", "qwen3.5-4b"}) {
    SCOPED_TRACE(model);
    const StagedJob staged({.rows = {.count = 1, .edge_case = RowEdgeCase::packed}}, model);
    const Row& row = staged.job.materials.data[0];
    const auto part = [&](int from, int to) {
      return Row{{row.tokens.begin() + from, row.tokens.begin() + to},
                 {row.labels.begin() + from, row.labels.begin() + to}};
    };
    const Tensors apart = staged.oracle.score(staged.weights, {part(0, 6), part(6, 12)}).gradients;
    EXPECT_LT(distance(staged.oracle.score(staged.weights, {row}).gradients, apart), 1e-12);
    EXPECT_GT(
        distance(staged.oracle.score(staged.weights, {row}, 0, {.documents_attend = true}).gradients, apart),
        0.01);
  }
}

// Finite differences cannot test DoRA, whose gradient takes the rows' lengths for constants.
TEST(Reference, DoraIsLoraWhenItsMagnitudesAreTheLengthsOfTheRows) {
  const StagedJob plain({.adapter = {.method = Method::lora, .targets = {"lm_head"}}});
  const StagedJob decomposed({.adapter = {.method = Method::dora, .targets = {"lm_head"}}});
  const AdapterSettings& adapter = plain.job.adapter;
  const Values base = plain.oracle.stored("lm_head.weight");
  const Values& a = plain.weights.at("lm_head.lora_A.weight");
  const Values& b = plain.weights.at("lm_head.lora_B.weight");
  Tensors weights = decomposed.weights;
  Values& lengths = weights.at("lm_head.lora_magnitude_vector.weight");
  const std::size_t rank = adapter.rank;
  const std::size_t width = plain.job.shape.hidden;
  for (std::size_t i = 0; i < lengths.size(); ++i) {
    Values row = base[std::slice(i * width, width, 1)];
    for (std::size_t r = 0; r < rank; ++r)
      row += adapter.alpha / adapter.rank * b[i * rank + r] * Values(a[std::slice(r * width, width, 1)]);
    lengths[i] = norm(row);
  }
  const std::vector<Row>& rows = plain.job.materials.data;
  const double loss = plain.oracle.score(plain.weights, rows).loss;
  EXPECT_NEAR(decomposed.oracle.score(weights, rows).loss, loss, 1e-10);
  EXPECT_GT(std::abs(decomposed.oracle.score(decomposed.weights, rows).loss - loss), 0.01);
}

TEST(Reference, AModelThatKnowsNothingLosesTheLogOfTheVocabulary) {
  const StagedJob staged({.objective = {.label_smoothing = 0.3}});
  Tensors weights = staged.weights;
  weights["lm_head.weight"] = 0;
  const Score score = staged.oracle.score(weights, staged.job.materials.data);
  EXPECT_EQ(score.labels, 22);
  EXPECT_NEAR(score.loss / score.labels, std::log(101), 1e-12);
}

TEST(Reference, ReadsHalfPrecisionWeights) {
  const StagedJob staged({});
  const std::string header = R"({"w": {"dtype": "F16", "shape": [2], "data_offsets": [0, 4]}}   )";
  write_file(staged.job.paths.seeded,
             static_cast<char>(header.size()) + std::string(7, '\0') + header + "\x01\x3C\x02\xC0");
  EXPECT_EQ(distance({{"w", Oracle(staged.job).stored("w")}}, {{"w", {1 + 0x1p-10, -2 - 0x1p-8}}}), 0);
}

}  // namespace
}  // namespace tunefork
