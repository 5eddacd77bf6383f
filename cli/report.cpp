#include <fmt/format.h>

#include "cli/verbs.h"
#include "reports/reports.h"

namespace tunefork {

int report_verb(const std::vector<std::string>& files, const std::string& out) {
  std::vector<Results> parts;
  for (const std::string& file : files) parts.push_back(read_results(file));
  const Results results = merge(parts);
  write_reports(results, out);
  fmt::print("{}Report: {}\n", to_terminal(results), (fs::path(out) / "report.html").string());
  return 0;
}

}  // namespace tunefork
