// Splits a run over CI jobs.
#pragma once

#include "records/results.h"
#include "suites/case.h"

namespace tunefork {

// From "I/N", the Ith of N shards of that many cases; from "", the whole. Throws BadInput for anything else.
Shards shard_named(const std::string& text, std::size_t cases);

// The shard's cases. They are dealt out in turn, and those that share a tiny model stay together.
std::vector<Case> cases_in(const Shards& shards, const std::vector<Case>& cases);

}  // namespace tunefork
