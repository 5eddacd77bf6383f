#include <fmt/format.h>

#include "cli/colour.h"
#include "cli/report_lock.h"
#include "cli/verbs.h"
#include "cli/waivers.h"
#include "reports/known/seen.h"
#include "reports/reports.h"

namespace tunefork {

int report_verb(const std::vector<std::string>& files, const std::string& seen, const RunOptions& options) {
  const WaiverOutput waiver_output(options.write_waivers);
  std::vector<Results> parts;
  for (const std::string& file : files) parts.push_back(read_results(file));
  Results results = merge(parts);
  // Each shard's own run is complete. Together they must be all of them.
  for (const StackResult& stack : results.stacks)
    results.complete = results.complete && (results.gate || is_whole(stack.shards));
  const ReportLock lock(options.out);
  write_reports(results, options.out);
  if (!seen.empty()) write_file(seen, to_seen_text(results));
  const std::string waivers = waiver_output.write(results);
  fmt::print("{}{}Report: {}\n", coloured(to_terminal(results), stdout), waivers,
             (fs::path(options.out) / "report.html").string());
  return 0;
}

}  // namespace tunefork
