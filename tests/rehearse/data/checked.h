// Rows from a file's bytes, and what the data check says of them.
#pragma once

#include <fmt/ranges.h>

#include "base/places.h"
#include "rehearse/data/check.h"
#include "rehearse/data/rows.h"

namespace tunefork {

inline std::vector<DataRow> rows_in(const std::string& bytes, const std::string& name = "rows") {
  const ScratchFolder folder;
  write_file(folder.path() / name, bytes);
  std::vector<DataRow> rows;
  read_rows(folder.path() / name, name, [&](DataRow& row) { rows.push_back(row); });
  return rows;
}

// "pass", "error: WHY", "CAUSES: FINDINGS", or "absent" if there is no case data-`scenario`.
inline std::string said_of(const DataReport& report, const std::string& scenario) {
  for (const CaseResult& result : report.cases) {
    const Verdict& verdict = result.verdict;
    if (!result.id.starts_with("rehearsal/data-" + scenario + "/")) continue;
    if (verdict.outcome == Outcome::pass) return "pass";
    if (verdict.outcome != Outcome::fail) return "error: " + verdict.summary;
    std::vector<std::string> findings = verdict.notes;
    findings.insert(findings.begin(), verdict.summary);
    return fmt::format("{}: {}", fmt::join(verdict.causes, ", "), fmt::join(findings, " "));
  }
  return "absent";
}

}  // namespace tunefork
