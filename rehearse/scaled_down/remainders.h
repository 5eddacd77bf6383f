// Makes an epoch small, and keeps what is left over at its end.
#pragma once

#include <cstdint>
#include <string>

namespace tunefork {

struct Epoch {
  std::int64_t rows = 0;
  int ranks = 1;
  int batch = 1;  // rows a rank
  int accumulation = 1;
  bool drop_last = false;

  std::int64_t global_batch() const { return std::int64_t{ranks} * batch; }
  std::int64_t rows_over() const { return rows % global_batch(); }
  std::int64_t batches() const { return rows / global_batch() + (rows_over() > 0 && !drop_last ? 1 : 0); }
  std::int64_t batches_over() const { return batches() % accumulation; }
  std::int64_t whole_groups() const { return batches() / accumulation; }
  std::int64_t steps() const { return whole_groups() + (batches_over() > 0 ? 1 : 0); }
};

// An epoch on `ranks` ranks with at most `groups` whole accumulation groups, and at least
// `least_over` rows in a short last batch. Where a small epoch can have the same batch, accumulation and
// remainders, it has. Otherwise it has remainders of the same classes: none or some, fewer rows than ranks,
// even over the ranks, whole batches.
Epoch shrunk(const Epoch& real, int ranks, int groups, int least_over = 1);

// "1000 rows make 125 batches of 8 with no row over, and 31 accumulation groups of 4 with 1 batch over".
std::string words_of(const Epoch& epoch);

}  // namespace tunefork
