// How each case came out on the stacks of reports/history, which ships as seen.json.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "records/results.h"

namespace tunefork {

using Versions = std::map<std::string, std::string>;

struct SeenStack {
  Versions versions;
  // For each case that was judged to its end, its causes: none if it passed. A crash shows nothing of what
  // would have followed, so it has only its own causes, under `crashes`. So has a failure with a check that
  // could not be judged.
  std::map<std::string, std::vector<std::string>> finished;
  std::map<std::string, std::vector<std::string>> crashes;
};

std::string to_seen_text(const Results& results);
std::vector<SeenStack> parse_seen(const std::string& text);

}  // namespace tunefork
