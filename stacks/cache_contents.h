// What the cache holds, for the `cache` verb.
#pragma once

#include <chrono>
#include <vector>

#include "base/cache.h"

namespace tunefork {

struct CacheEntry {
  fs::path path;
  std::string holds;         // in a few words
  std::uintmax_t bytes = 0;  // a file with several names counts for the first entry that has it
  std::chrono::days unused{0};
  bool prunable = true;
};

std::vector<CacheEntry> cache_contents();

// Removes the entry unless a run has it in use. Returns whether it did.
bool prune(const CacheEntry& entry);

}  // namespace tunefork
