#include "audit/regrouping.h"

#include <fmt/format.h>

#include <algorithm>

#include "audit/checks/checks.h"
#include "base/errors.h"

namespace tunefork::audit {
namespace {

using Indices = std::vector<std::int64_t>;

// Of each micro-batch of the rank's first step.
std::vector<Indices> groups_of(const Observation& rank, int epoch, int count) {
  std::vector<Indices> groups;
  for (const Batch& batch : rank.batches) {
    if (batch.epoch == epoch && std::ssize(groups) < count && !batch.indices.empty())
      groups.push_back(batch.indices);
  }
  if (std::ssize(groups) < count)
    throw CannotJudge(
        "the loss is the program's own, and its rows cannot be grouped otherwise, since they come from a "
        "stream or from no DataLoader");
  return groups;
}

// A micro-batch's documents, for each one of the first step.
std::multiset<std::multiset<Tokens>> grouping_of(const Reading& reading) {
  std::map<std::pair<int, int>, std::multiset<Tokens>> by_call;
  for (const PassReading& pass : reading.steps.front().passes) {
    for (const RowLayout& row : pass.rows) {
      for (const Document& document : row.documents)
        by_call[{pass.rank, pass.pass->backward_call}].insert(row.tokens_of(document));
    }
  }
  std::multiset<std::multiset<Tokens>> groups;
  for (const auto& [call, documents] : by_call) groups.insert(documents);
  return groups;
}

std::multiset<Tokens> all_in(const std::multiset<std::multiset<Tokens>>& groups, std::size_t copies) {
  std::multiset<Tokens> all;
  for (const auto& group : groups) {
    for (std::size_t i = 0; i < copies; ++i) all.insert(group.begin(), group.end());
  }
  return all;
}

}  // namespace

bool splits_rows(const Reading& reading) {
  return reading.ranks.size() > 1 || micro_batches(reading.steps.front()) > 1;
}

nlohmann::json regrouping_for(const Reading& reading) {
  const int epoch = reading.steps.front().passes.front().pass->epoch;
  const int count = micro_batches(reading.steps.front());
  Indices rows;
  std::vector<std::size_t> sizes;  // of each group of each rank
  for (const Observation* rank : reading.ranks) {
    for (const Indices& group : groups_of(*rank, epoch, count)) {
      rows.insert(rows.end(), group.begin(), group.end());
      sizes.push_back(group.size());
    }
  }
  nlohmann::json plan{{"epoch", epoch}};
  const std::size_t size = sizes.front();
  const std::optional<TrainerFacts>& trainer = reading.facts().trainer;
  if (trainer && reading.facts().asks_for != "deepspeed" && count > 1 &&
      std::ranges::count(sizes, size) == std::ssize(sizes) && std::cmp_equal(trainer->batch, size)) {
    // Another number of micro-batches also shows a sum of their means.
    std::size_t other = size > 1 ? 1 : 2;
    while (count * size % other != 0) ++other;
    sizes.assign(rows.size() / other, other);
    plan["trainer"] = {other, count * size / other};
  } else if (size == 1) {
    // Each row then comes twice, beside each of its neighbours.
    Indices pairs;
    for (std::size_t i = 0; i < rows.size(); ++i)
      pairs.insert(pairs.end(), {rows[i], rows[(i + 1) % rows.size()]});
    rows = pairs;
    sizes.assign(rows.size() / 2, 2);
  } else {
    std::ranges::rotate(rows, rows.begin() + 1);
  }
  auto next = rows.begin();
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    const auto end = next + static_cast<std::ptrdiff_t>(sizes[i]);
    plan["groups"][i / (sizes.size() / reading.ranks.size())].push_back(Indices(next, end));
    next = end;
  }
  return plan;
}

void check_regrouped(const Reading& reading, const Reading& regrouped, Findings& findings) {
  const auto groups = grouping_of(reading);
  const auto others = grouping_of(regrouped);
  const bool has_rows_twice = all_in(groups, 2) == all_in(others, 1);
  if (!has_rows_twice && all_in(groups, 1) != all_in(others, 1))
    throw CannotJudge(
        "the loss is the program's own, and a second run with the rows in other groups trained on other "
        "tokens");
  if (groups == others)
    throw CannotJudge("the loss is the program's own, and its rows could not be grouped otherwise");
  const Step& first = *reading.steps.front().ranks.front();
  const Step& second = *regrouped.steps.front().ranks.front();
  if (!compare(read_all(second.updates.front().before), read_all(first.updates.front().before), exactly)
           .agrees())
    throw CannotJudge(
        "the loss is the program's own, and a second run with the rows in other groups started from other "
        "weights");

  const Tensors observed = read_all(unclipped_gradients(second));
  const Tensors expected = read_all(unclipped_gradients(first));
  const double scale = best_scale(observed, expected);
  const bool is_sum = has_rows_twice && std::abs(scale - 2) < 1e-3;
  const Comparison comparison = compare(observed, times(expected, is_sum ? 2 : 1), fp32_tolerances);
  findings.measured(Requirement::loss_weights, evidence_of(comparison, "gradient", 1));
  if (comparison.agrees()) return;

  const Facts& facts = reading.facts();
  const double more = static_cast<double>(others.size()) / static_cast<double>(groups.size());
  const bool grows = more != 1 && std::abs(std::log(scale / more)) < std::abs(std::log(scale));
  const std::string fix =
      facts.trainer && facts.places.contains("loss")
          ? fmt::format(
                "{} must sum its loss and divide by num_items_in_batch, or by another count over the whole "
                "step.",
                facts.places.at("loss").function)
          : "Sum the loss in each micro-batch, and divide by a count over the whole step and all ranks.";
  findings.fails(Requirement::loss_weights,
                 {grows ? Cause::not_divided : Cause::loss_depends_on_split,
                  grows ? fmt::format("The micro-batches' mean losses are added up: with the same rows in {} "
                                      "of them and not {}, the gradient is {:.2g} times as large.",
                                      others.size(), groups.size(), scale)
                        : fmt::format("With the same rows in other micro-batches, the gradient differs by "
                                      "{:.3g}%, so it depends on the batch size and the number of GPUs.",
                                      100 * comparison.overall),
                  fix,
                  {"loss", "backward"}});
}

}  // namespace tunefork::audit
