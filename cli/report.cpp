#include <fmt/format.h>

#include "cli/colour.h"
#include "cli/verbs.h"
#include "reports/reports.h"

namespace tunefork {

int report_verb(const std::vector<std::string>& files, const std::string& out) {
  std::vector<Results> parts;
  for (const std::string& file : files) parts.push_back(read_results(file));
  Results results = merge(parts);
  // Each shard's own run is complete. Together they must be all of them.
  for (const StackResult& stack : results.stacks)
    results.complete = results.complete && (results.gate || is_whole(stack.shards));
  write_reports(results, out);
  fmt::print("{}Report: {}\n", coloured(to_terminal(results), stdout),
             (fs::path(out) / "report.html").string());
  return 0;
}

}  // namespace tunefork
