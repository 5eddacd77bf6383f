// Is every row scored exactly once, in order, and is the evaluation loss their mean?
#include <fmt/format.h>

#include "base/errors.h"
#include "base/text.h"
#include "judge/checks/checks.h"
#include "judge/replay.h"
#include "reference/adapter.h"

namespace tunefork {
namespace {

bool near(double observed, double expected) {
  return std::abs(observed - expected) <= fp32_tolerances.relative * expected;
}

std::string wrong_loss(double observed, double expected) {
  return fmt::format("The evaluation loss is {:.6g}, and the mean over all labels is {:.6g}.", observed,
                     expected);
}

// The loss if each batch's mean stands for each of its rows, and then the surplus of the last round is cut.
// The rows that fill that round still count in their batch's mean. With `pooled`, a round has one divisor.
double mean_of_batch_means(const Job& job, const Group& rounds, const std::vector<Score>& scores,
                           bool pooled) {
  std::vector<double> losses;
  const auto total = [&](const std::vector<int>& rows, double Score::* part) {
    double sum = 0;
    for (const int row : rows) sum += scores[row].*part;
    return sum;
  };
  for (const Round& round : rounds) {
    for (const Batch& batch : round.batches) {
      const double labels = pooled ? total(rows_of({round}), &Score::labels) / replicas(job.layout)
                                   : total(batch.rows, &Score::labels);
      losses.insert(losses.end(), job.batch, total(batch.rows, &Score::loss) / labels);
    }
  }
  return Values(losses.data(), std::min(losses.size(), scores.size())).sum() /
         static_cast<double>(scores.size());
}

void check_loss(const Job& job, double observed, const Group& rounds, const Oracle& oracle,
                Findings& findings) {
  std::vector<Score> scores;
  Score all;
  for (const Row& row : job.materials.data) {
    scores.push_back(oracle.score({}, {row}));
    all.loss += scores.back().loss;
    all.labels += scores.back().labels;
  }
  findings.count(1);
  if (near(observed, all.loss / all.labels)) return;
  findings.measure(std::abs(observed * all.labels / all.loss - 1));
  const std::string sentence = wrong_loss(observed, all.loss / all.labels);
  for (const int factor : {1, replicas(job.layout)}) {
    for (const bool pooled : {false, true}) {
      const double biased = mean_of_batch_means(job, rounds, scores, pooled);
      if (!near(observed, factor * biased)) continue;
      Causes causes;
      if (factor > 1) causes.emplace_back(Cause::times_ranks);
      if (!near(biased, all.loss / all.labels))
        causes.emplace_back(job.rows.ragged && job.objective.head == Head::causal
                                ? Cause::evaluation_mean_of_means
                                : Cause::evaluation_counts_repeats);
      return findings.fault(sentence, causes);
    }
  }
  findings.fault(sentence, {});
}

void check_predictions(const Job& job, const Array& logits, int rank, const Group& rounds,
                       const Oracle& oracle, Findings& findings) {
  if (logits.shape.at(0) != row_count(job)) {
    return findings.fault(
        fmt::format("{} gave {}.", counted(row_count(job), "row"), counted(logits.shape[0], "prediction")),
        {Cause::rows_not_scored_once});
  }
  const Comparison comparison = compare_logits(job, logits, job.materials.data, {}, oracle);
  findings.weigh(comparison, "logits", 0, rank);
  if (comparison.agrees()) return;
  const bool reordered = compare_logits(job, logits, data_of(job, rows_of(rounds)), {}, oracle).agrees();
  findings.fault(mismatch("Predictions", comparison, 0, rank),
                 {reordered ? Cause::predictions_out_of_order : Cause::unexplained});
}

// Batch by batch, since the load-balancing loss depends on which rows meet.
double evaluation_loss(const Job& job, const Tensors& weights, const Misreading& misreading,
                       const Oracle& oracle) {
  std::vector<Row> rows = job.materials.evaluation_data;
  const int batch = global_batch(job) / replicas(job.layout);
  if (misreading.evaluation_drops_ranks) rows.resize(rows.size() - (global_batch(job) - batch));
  Score all;
  for (auto first = rows.begin(); first != rows.end(); first += batch) {
    const Score score = oracle.score(weights, {first, first + batch}, job.loader.pad_to, misreading);
    all.loss += score.loss;
    all.labels += score.labels;
  }
  return all.loss / all.labels;
}

}  // namespace

Comparison compare_logits(const Job& job, const Array& logits, const std::vector<Row>& rows,
                          const Tensors& weights, const Oracle& oracle, const Misreading& misreading) {
  if (logits.shape.empty() || logits.shape.front() != std::ssize(rows))
    return {.flaw = Flaw::wrong_size, .tensor = "the batch"};
  const Values all = widened(logits);
  const std::size_t padded = all.size() / rows.size();
  std::int64_t width = job.loader.pad_to;
  for (const Row& row : rows) width = std::max(width, std::ssize(row.tokens));
  // Left padding comes after a prompt's positions.
  const std::size_t prompt =
      classifies_rows(job.objective.head) ? 0 : prompt_length(job.adapter) * logits.shape.back();
  Tensors observed;
  Tensors expected;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const std::string name = fmt::format("row {}", i);
    expected[name] = oracle.logits(weights, rows[i], width - std::ssize(rows[i].tokens), misreading);
    const std::size_t size = std::min(padded, expected[name].size());
    observed[name] =
        all[std::slice(i * padded + (job.loader.padding == Side::left ? padded - size : 0), size, 1)];
    if (prompt <= size) observed[name][std::slice(0, prompt, 1)] = all[std::slice(i * padded, prompt, 1)];
  }
  return compare(observed, expected, tolerances_of(job));
}

void check_last_evaluation(const Job& job, const Trace& trace, const Oracle& oracle, Findings& findings) {
  const RankTrace& rank = trace.ranks.front();
  if (!rank.evaluation_loss || rank.evaluated_after != std::ssize(rank.steps))
    throw CannotJudge("no evaluation was recorded after the last step");
  const Tensors weights = trainable_among(rank, final_weights_of(rank));
  std::map<Misreading, double> losses;
  const auto expected = [&](const Rules& rules) {
    const auto [loss, is_new] = losses.try_emplace(misreading_of(job, rules));
    if (is_new) loss->second = evaluation_loss(job, weights, loss->first, oracle);
    return loss->second * (rules.contains(Rule::times_ranks) ? replicas(job.layout) : 1);
  };
  const auto fits = [&](const Rules& rules) {
    return std::abs(*rank.evaluation_loss - expected(rules)) <= tolerances_of(job).scale * expected(rules);
  };
  if (!std::isfinite(expected({}))) throw CannotJudge("the weights that were evaluated give no finite loss");
  findings.count(1);
  if (fits({})) return;
  findings.measure(std::abs(*rank.evaluation_loss / expected({}) - 1));
  const std::string sentence = wrong_loss(*rank.evaluation_loss, expected({}));
  if (!explain(job, sentence, fits, findings)) findings.fault(sentence, {});
}

void check_evaluation(const Job& job, const Trace& trace, const Oracle& oracle, Findings& findings) {
  const std::optional<RowLog> row_log = read_row_log(job, trace, findings);
  if (!row_log) return;
  for (int index = 0; index < std::ssize(trace.ranks); ++index) {
    const RankTrace& rank = trace.ranks[index];
    if (!rank.outputs.contains("logits") || row_log->unstepped.empty())
      throw CannotJudge(fmt::format("rank {} recorded no predictions", index));
    check_predictions(job, rank.outputs.at("logits"), index, row_log->unstepped, oracle, findings);
    if (job.task != Task::evaluate) continue;
    if (!rank.evaluation_loss) throw CannotJudge(fmt::format("rank {} recorded no evaluation loss", index));
    check_loss(job, *rank.evaluation_loss, row_log->unstepped, oracle, findings);
  }
}

}  // namespace tunefork
