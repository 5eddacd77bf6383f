#include "rehearse/scaled_down/remainders.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <set>
#include "base/text.h"

namespace tunefork {
namespace {

constexpr int widest_batch = 8;
constexpr int largest_group = 16;

// transformers 4.46 to 4.51 size the last accumulation group from the number of rows, which may be too few or
// too many.
int last_fetch(const Epoch& epoch) {
  const std::int64_t difference = (epoch.rows - 1) % epoch.accumulation + 1 - epoch.batches_over();
  return epoch.batches_over() == 0 || difference == 0 ? 0 : difference < 0 ? -1 : 1;
}

// How unlike the two are. A class outweighs any number of values, and a value some more rows.
double distance(const Epoch& real, const Epoch& small) {
  double total = static_cast<double>(small.rows) / 8;
  const auto weigh = [&](double weight, const auto& trait) {
    total += trait(real) == trait(small) ? 0 : weight;
  };
  weigh(1e6, [](const Epoch& epoch) { return epoch.rows_over() == 0; });
  weigh(1e6, [](const Epoch& epoch) { return epoch.batches_over() == 0; });
  weigh(1e6, [](const Epoch& epoch) { return epoch.accumulation == 1; });
  weigh(1e5, [](const Epoch& epoch) { return epoch.batch == 1; });
  weigh(1e4, last_fetch);
  weigh(1e3, [](const Epoch& epoch) { return epoch.rows_over() < epoch.ranks; });
  weigh(1e3, [](const Epoch& epoch) { return epoch.rows_over() % epoch.ranks == 0; });
  weigh(1e3, [](const Epoch& epoch) { return epoch.rows_over() % epoch.batch == 0; });
  weigh(16, [](const Epoch& epoch) { return epoch.accumulation; });
  weigh(16, [](const Epoch& epoch) { return epoch.batches_over(); });
  weigh(8, [](const Epoch& epoch) { return epoch.batch; });
  weigh(8, [](const Epoch& epoch) { return epoch.rows_over(); });
  return total;
}

}  // namespace

Epoch shrunk(const Epoch& real, int ranks, int groups, int least_over) {
  const std::int64_t whole = std::min<std::int64_t>(real.whole_groups(), groups);
  Epoch best;
  double least = std::numeric_limits<double>::infinity();
  for (const int batch : std::set{1, 2, 3, 4, std::min(real.batch, widest_batch)}) {
    for (const int accumulation : std::set{1, 2, 3, 4, 5, std::min(real.accumulation, largest_group)}) {
      Epoch small{1, ranks, batch, accumulation, real.drop_last};
      for (; small.whole_groups() <= whole; ++small.rows) {
        const bool fits = small.whole_groups() == whole && small.batches() > 0 &&
                          (small.rows_over() == 0 || small.rows_over() >= least_over);
        if (!fits || distance(real, small) >= least) continue;
        least = distance(real, small);
        best = small;
      }
    }
  }
  return best;
}

std::string words_of(const Epoch& epoch) {
  const std::string over = counted(epoch.rows_over(), "row", "rows");
  const std::string last = epoch.rows_over() == 0 ? "no row over"
                           : epoch.drop_last      ? over + " dropped"
                                                  : "only " + over + " in the last";
  std::string batches = fmt::format("{} make {} of {} with {}", counted(epoch.rows, "row", "rows"),
                                    counted(epoch.batches(), "batch", "batches"), epoch.global_batch(), last);
  if (epoch.accumulation == 1) return batches;
  return fmt::format("{}, and {} of {} with {} over", batches,
                     counted(epoch.whole_groups(), "accumulation group", "accumulation groups"),
                     epoch.accumulation, counted(epoch.batches_over(), "batch", "batches"));
}

}  // namespace tunefork
