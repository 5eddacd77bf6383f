// What ranks must share, and what they must not.
#include <fmt/format.h>

#include <algorithm>

#include "audit/checks/checks.h"

namespace tunefork::audit {
namespace {

// As the other ranks record it.
Values sample_of(const Stored& whole) {
  Values values = whole.read();
  if (std::ssize(values) <= whole_tensor_limit) return values;
  const std::size_t stride = values.size() / sample_size;
  return values[std::slice(0, (values.size() + stride - 1) / stride, stride)];
}

// The name of a tensor in which any rank differs from the first; empty if there is none.
std::string first_difference(const StepReading& step,
                             const std::function<const StoredTensors&(const Step&)>& tensors_of) {
  for (const auto& [name, stored] : tensors_of(*step.ranks.front())) {
    const Values first = sample_of(stored);
    for (std::size_t rank = 1; rank < step.ranks.size(); ++rank) {
      const StoredTensors& others = tensors_of(*step.ranks[rank]);
      if (!others.contains(name) || others.at(name).size() != first.size()) return name;
      const double distance = norm(Values(others.at(name).read() - first));
      if (distance > 1e-6 * norm(first) || (std::isnan(distance) && std::isfinite(norm(first)))) return name;
    }
  }
  return "";
}

using Documents = std::multiset<Tokens>;

Documents documents_of(const StepReading& step, int rank) {
  Documents documents;
  for (const PassReading& reading : step.passes) {
    for (const RowLayout& row : reading.rank == rank ? reading.rows : std::vector<RowLayout>{}) {
      for (const Document& document : row.documents) documents.insert(row.tokens_of(document));
    }
  }
  return documents;
}

const Epoch* first_epoch(const Observation& rank) {
  const auto found = rank.epochs.find(rank.steps.front().passes.front().epoch);
  return found == rank.epochs.end() ? nullptr : &found->second;
}

// Whether the rank goes through all of the data set in each epoch.
bool reads_all(const Observation& rank) {
  const Epoch* epoch = first_epoch(rank);
  const auto batch = std::ranges::find(rank.batches, rank.steps.front().passes.front().epoch, &Batch::epoch);
  if (epoch == nullptr || epoch->first_row == 0 || batch == rank.batches.end() || epoch->batches < 2)
    return false;
  const auto size = std::ssize(batch->indices);
  return epoch->batches == epoch->rows / std::max<std::ptrdiff_t>(size, 1) ||
         (epoch->batches - 1) * size + 1 + (epoch->rows - 1) % std::max<std::ptrdiff_t>(size, 1) ==
             epoch->rows;
}

void check_ranks_rows(const Reading& reading, Findings& findings) {
  const Observation& first = *reading.ranks[0];
  for (int rank = 1; rank < std::ssize(reading.ranks); ++rank) {
    const Epoch* own = first_epoch(*reading.ranks[rank]);
    const bool has_same_data =
        own != nullptr && first_epoch(first) != nullptr && own->first_row == first_epoch(first)->first_row;
    const bool has_other_indices = has_same_data && own->first_indices != first_epoch(first)->first_indices;
    const bool same_rows =
        !has_other_indices && std::ranges::all_of(reading.steps, [&](const StepReading& step) {
          return documents_of(step, 0) == documents_of(step, rank);
        });
    if (!same_rows && !(has_same_data && reads_all(first) && reads_all(*reading.ranks[rank]))) continue;
    return findings.fails(
        Requirement::rows,
        {Cause::ranks_share_rows,
         same_rows
             ? fmt::format(
                   "Ranks 0 and {} train on the same rows in every step, so the other GPUs add nothing.",
                   rank)
             : fmt::format(
                   "Every rank goes through the whole data set, so an epoch trains on each row {} times.",
                   reading.ranks.size()),
         "Give the loader a DistributedSampler, pass it through accelerator.prepare, or split a stream by "
         "rank.",
         {"loader"}});
  }
}

void check_workers(const Observation& rank, Findings& findings) {
  const Epoch* epoch = first_epoch(rank);
  if (epoch == nullptr || !epoch->is_stream || epoch->workers < 2) return;
  findings.holds(Requirement::rows);
  std::vector<Rows> batches;
  for (const Step& step : rank.steps) {
    for (const Pass& pass : step.passes) batches.push_back(pass.inputs.tokens);
  }
  if (batches.size() > 1 && batches[0] == batches[1] &&
      (batches.size() < 4 || batches[2] == batches[3] || epoch->workers == 3)) {
    findings.fails(
        Requirement::rows,
        {Cause::rows_repeated,
         fmt::format(
             "Each of the loader's {} workers yields the whole stream, so every batch comes that many times.",
             epoch->workers),
         "Split the stream by torch.utils.data.get_worker_info(), or use one worker.",
         {"loader"}});
  }
}

void check_epochs(const Observation& rank, Findings& findings) {
  const Epoch* first = first_epoch(rank);
  for (const auto& [number, epoch] : rank.epochs) {
    if (first == nullptr || &epoch == first || epoch.loader != first->loader || !epoch.shuffles) continue;
    const auto [own, firsts] = std::ranges::mismatch(epoch.first_indices, first->first_indices);
    if (std::min(epoch.first_indices.size(), first->first_indices.size()) < 4) continue;
    findings.holds(Requirement::rows);
    if (own == epoch.first_indices.end() || firsts == first->first_indices.end())
      findings.fails(Requirement::rows, {Cause::shuffle_ignores_epoch,
                                         "Every epoch has its rows in the same order.",
                                         "Call sampler.set_epoch(epoch) before each.",
                                         {"loader"}});
  }
}

}  // namespace

void check_ranks_agree(const Reading& reading, Findings& findings) {
  if (reading.ranks.size() < 2) return;
  findings.holds(Requirement::ranks_agree);
  const auto fails = [&](Cause cause, const std::string& summary, const char* fix, const char* role) {
    findings.fails(Requirement::ranks_agree, {cause, summary, fix, {role}});
  };
  if (const std::string name = first_difference(
          reading.steps.front(), [](const Step& own) -> auto& { return own.updates.front().before; });
      !name.empty())
    fails(Cause::wrong_initial_weights, fmt::format("The ranks start from different values of {}.", name),
          "Set one seed before the model is built, or wrap all of it in DistributedDataParallel, which "
          "copies the first rank's weights.",
          "loading");
  for (const StepReading& step : reading.steps) {
    if (const std::string name = first_difference(step, unclipped_gradients); !name.empty())
      return fails(
          Cause::ranks_not_synchronised,
          fmt::format("In step {} the ranks have different gradients of {}, so their models drift apart.",
                      step.number, name),
          "Wrap the model after the last change to it, call it through that wrapper, and end each step "
          "outside no_sync.",
          "forward");
    if (findings.has_failed(Requirement::ranks_agree)) return;
    if (const std::string name =
            first_difference(step, [](const Step& own) -> auto& { return own.updates.back().after; });
        !name.empty())
      return fails(
          Cause::ranks_drift_apart,
          fmt::format(
              "After step {} the ranks have different values of {}, although their gradients were the same.",
              step.number, name),
          "Give every rank the same optimizer, and step it and its schedule on all of them.", "step");
    const auto rates_of = [](const Step* own) {
      return own->updates.front().groups.empty() ? std::nullopt
                                                 : own->updates.front().groups.front().scheduled_rate;
    };
    if (std::ranges::any_of(step.ranks,
                            [&](const Step* own) { return rates_of(own) != rates_of(step.ranks.front()); }))
      return fails(
          Cause::ranks_drift_apart,
          fmt::format("In step {} the ranks have different learning rates, so their models drift apart.",
                      step.number),
          "Step the schedule on every rank.", "schedule");
  }
}

void check_sharers(const std::vector<const Observation*>& ranks, Findings& findings) {
  findings.holds(Requirement::rows);
  const auto rows_of = [](const Observation* rank) {
    std::vector<Rows> rows;
    for (const Pass& pass : rank->steps.front().passes) rows.push_back(pass.inputs.tokens);
    return rows;
  };
  for (const Observation* rank : ranks) {
    const int first = rank->facts.rank / rank->facts.sharers * rank->facts.sharers;
    if (rows_of(rank) == rows_of(ranks[first])) continue;
    return findings.fails(
        Requirement::rows,
        {Cause::parts_get_other_rows,
         fmt::format("Ranks {} and {} each compute a part of every layer, and are given different rows.",
                     first, rank->facts.rank),
         "Give all ranks of a tensor-parallel group the same batches.",
         {"loader"}});
  }
}

void check_rows(const Reading& reading, Findings& findings) {
  if (reading.ranks.size() > 1) findings.holds(Requirement::rows);
  check_ranks_rows(reading, findings);
  check_workers(*reading.ranks.front(), findings);
  check_epochs(*reading.ranks.front(), findings);
}

}  // namespace tunefork::audit
