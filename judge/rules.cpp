#include "judge/rules.h"

#include <algorithm>
#include <array>

namespace tunefork {
namespace {

constexpr std::array cause_names{"rank-mean",
                                 "mean-of-means",
                                 "not-divided",
                                 "times-ranks",
                                 "divided-twice",
                                 "divided-by-ranks",
                                 "short-window-scale",
                                 "first-label-counted",
                                 "first-label-not-counted",
                                 "count-from-another-window",
                                 "ranks-not-synchronised",
                                 "ranks-not-synchronised",
                                 "ranks-not-synchronised",
                                 "last-micro-batch-only",
                                 "stale-gradients",
                                 "pools-before-first-pad",
                                 "pools-padding",
                                 "packed-rows-leak",
                                 "padding-shifts-positions",
                                 "labels-not-shifted",
                                 "end-token-masked",
                                 "prompt-trained-on",
                                 "balance-not-divided",
                                 "balance-times-ranks",
                                 "balance-added-twice",
                                 "balance-dropped",
                                 "balance-counts-padding",
                                 "batch-changes-rows",
                                 "kernels-disagree"};

bool could_matter(const Job& job, Rule rule) {
  using enum Rule;
  switch (rule) {
    case rank_mean:
    case times_ranks:
    case divided_by_ranks:
    case last_round_not_synchronised:
    case synchronised_by_fetch:
    case never_synchronised: return replicas(job.layout) > 1;
    case mean_of_means:
    case not_divided:
    case divided_twice:
    case short_window:
    case counted_by_fetch:
    case last_round_only: return job.accumulation > 1;
    case first_label_counted: return job.rows.labels == Labels::all && job.adapter.method != Method::prompt;
    case first_label_not_counted:
      return job.rows.labels == Labels::all && job.adapter.method == Method::prompt;
    case pools_before_first_pad: return job.head != Head::causal && job.rows.oddity == Oddity::pad_inside;
    case pools_last_position: return job.head != Head::causal && !has_own_oracle(job);
    case documents_attend: return job.rows.oddity == Oddity::packed || job.joining != Joining::none;
    case padding_shifts_positions: return job.padding == Side::left && uses_virtual_tokens(job.adapter);
    case labels_not_shifted:
      return job.head == Head::causal && (job.label_smoothing > 0 || has_own_oracle(job));
    case end_masked: return job.head == Head::causal && job.pad_token == PadToken::eos;
    case mask_ignored: return job.driver == Driver::trl;
    case balance_not_divided: return job.balance > 0 && job.accumulation > 1;
    case balance_times_ranks: return job.balance > 0 && replicas(job.layout) > 1;
    case balance_twice:
    case balance_dropped: return job.balance > 0;
    case balance_counts_padding: return job.balance > 0 && job.rows.ragged && !has_own_oracle(job);
    case batched: return has_own_oracle(job) && job.batch > 1;
    case default_attention: return has_own_oracle(job);
    case stale_gradients: return total_steps(job) > 1;
    default: return true;
  }
}

// The labels that the divisor counts in one micro-batch.
double labels_in(const Job& job, const Batch& batch, const Rules& rules) {
  if (job.head != Head::causal) return static_cast<double>(batch.rows.size());
  const bool first_is_predicted =
      job.adapter.method == Method::prompt || rules.contains(Rule::labels_not_shifted);
  const bool counts_first = first_is_predicted ? !rules.contains(Rule::first_label_not_counted)
                                               : rules.contains(Rule::first_label_counted);
  double count = 0;
  for (const int row : batch.rows) {
    const Tokens labels = as_read(job.data[row], misreading_of(job, rules)).labels;
    count += static_cast<double>(std::count_if(labels.begin() + (counts_first ? 0 : 1), labels.end(),
                                               [](auto label) { return label != ignored_label; }));
  }
  return count;
}

double divisor(const Job& job, const Window& window, const Rules& rules, const Round& round, int owner) {
  const double copies = replicas(job.layout);
  const double own = labels_in(job, round.batches[owner], rules) * copies;
  if (rules.contains(Rule::not_divided)) return own;
  if (rules.contains(Rule::mean_of_means)) return own * static_cast<double>(window.size());
  const bool by_fetch = rules.contains(Rule::counted_by_fetch);
  // Exact where rows are equal.
  if (by_fetch && round.fetch.empty()) return own * round.fetched;
  double total = 0;
  for (std::size_t i = 0; i < (by_fetch ? round.fetch.size() : window.size()); ++i) {
    const std::vector<Batch>& batches = by_fetch ? round.fetch[i] : window[i].batches;
    for (int replica = 0; replica < std::ssize(batches); ++replica)
      total += labels_in(job, batches[rules.contains(Rule::rank_mean) ? owner : replica], rules);
  }
  return total;
}

}  // namespace

std::vector<std::string> causes_of(const Rules& rules) {
  std::vector<std::string> causes;
  for (const Rule rule : rules) causes.emplace_back(cause_names.at(static_cast<int>(rule)));
  return causes;
}

std::vector<Rules> suspects(const Job& job, int size) {
  if (size == 0) return {{}};
  std::vector<Rules> sets;
  for (const Rules& smaller : suspects(job, size - 1)) {
    for (int next = smaller.empty() ? 0 : static_cast<int>(*smaller.rbegin()) + 1;
         next < std::ssize(cause_names); ++next) {
      if (could_matter(job, static_cast<Rule>(next)))
        sets.emplace_back(smaller).insert(static_cast<Rule>(next));
    }
  }
  return sets;
}

Misreading misreading_of(const Job& job, const Rules& rules) {
  Misreading misreading{.documents_attend = rules.contains(Rule::documents_attend),
                        .padding_shifts_positions = rules.contains(Rule::padding_shifts_positions),
                        .labels_not_shifted = rules.contains(Rule::labels_not_shifted),
                        .masks_end = rules.contains(Rule::end_masked),
                        .ignores_mask = rules.contains(Rule::mask_ignored),
                        .balances_padding = rules.contains(Rule::balance_counts_padding),
                        .batched = rules.contains(Rule::batched),
                        .default_attention = rules.contains(Rule::default_attention)};
  if (rules.contains(Rule::balance_not_divided)) misreading.balance_factor *= job.accumulation;
  if (rules.contains(Rule::balance_times_ranks)) misreading.balance_factor *= replicas(job.layout);
  if (rules.contains(Rule::balance_twice)) misreading.balance_factor *= 2;
  if (rules.contains(Rule::balance_dropped)) misreading.balance_factor = 0;
  if (rules.contains(Rule::pools_before_first_pad)) misreading.pooling = Pooling::before_first_pad;
  if (rules.contains(Rule::pools_last_position)) misreading.pooling = Pooling::last_position;
  return misreading;
}

std::vector<std::vector<double>> shares(const Job& job, const Window& window, const Rules& rules,
                                        int replica) {
  const double copies = replicas(job.layout);
  double factor = 1;
  if (rules.contains(Rule::times_ranks)) factor *= copies;
  if (rules.contains(Rule::divided_by_ranks)) factor /= copies;
  if (rules.contains(Rule::divided_twice)) factor /= job.accumulation;
  if (rules.contains(Rule::short_window)) factor *= static_cast<double>(window.size()) / job.accumulation;

  std::vector<std::vector<double>> all;
  for (const Round& round : window) {
    const bool last = &round == &window.back();
    const bool fetch_ends_later =
        std::any_of(&round, &window.back() + 1, [](const Round& later) { return later.ends_fetch; });
    const bool local = rules.contains(Rule::never_synchronised) ||
                       (last && rules.contains(Rule::last_round_not_synchronised)) ||
                       (!fetch_ends_later && rules.contains(Rule::synchronised_by_fetch));
    std::vector<double>& own = all.emplace_back();
    for (int owner = 0; owner < std::ssize(round.batches); ++owner) {
      const double labels = divisor(job, window, rules, round, owner);
      const bool lost =
          labels == 0 || (local && owner != replica) || (!last && rules.contains(Rule::last_round_only));
      own.push_back(lost ? 0 : factor * (local ? copies : 1) / labels);
    }
  }
  return all;
}

}  // namespace tunefork
