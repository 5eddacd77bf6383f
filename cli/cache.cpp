#include <fmt/format.h>

#include "base/places.h"
#include "cli/verbs.h"
#include "reports/safe_text.h"
#include "stacks/cache_contents.h"

namespace tunefork {

int cache_verb(bool prunes, int days) {
  const auto gigabytes = [](std::uintmax_t bytes) { return static_cast<double>(bytes) / 1e9; };
  std::uintmax_t total = 0;
  int removed = 0;
  fmt::print("{}\n", cache_folder().string());
  for (const CacheEntry& entry : cache_contents()) {
    const bool due = prunes && entry.prunable && entry.unused.count() >= days;
    const bool gone = due && prune(entry);
    fmt::print("{:6.2f} GB  {:3} days unused  {:<24} {}{}\n", gigabytes(entry.bytes), entry.unused.count(),
               entry.path.lexically_relative(cache_folder()).string(),
               without_secrets(printable(entry.holds)),
               gone  ? ": removed"
               : due ? ": in use, read-only or perhaps not tunefork's, so kept"
                     : "");
    total += gone ? 0 : entry.bytes;
    removed += gone ? 1 : 0;
  }
  fmt::print("{:6.2f} GB  in all{}\n", gigabytes(total),
             prunes ? fmt::format(", after removing {}", removed) : "");
  return 0;
}

}  // namespace tunefork
