#include <fmt/format.h>

#include "cli/verbs.h"
#include "records/errors.h"
#include "reports/reports.h"

namespace tunefork {

int report_verb(const std::vector<std::string>& files, const std::string& out) {
  std::vector<Results> parts;
  for (fs::path file : files) {
    if (fs::is_directory(file)) file /= "results.json";
    const std::string text = read_text(file);
    try {
      parts.push_back(parse_results(text));
    } catch (const BadInput& error) {
      throw BadInput(fmt::format("{}: {}", file.string(), error.what()));
    }
  }
  const Results results = merge(parts);
  write_reports(results, out);
  fmt::print("{}Report: {}\n", to_terminal(results), (fs::path(out) / "report.html").string());
  return 0;
}

}  // namespace tunefork
