#include "cli/waivers.h"

#include <fmt/format.h>
#include <re2/re2.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "base/errors.h"
#include "base/text.h"
#include "gate/exact_waivers.h"
#include "judge/causes/causes.h"
#include "records/waiver_coverage.h"
#include "reports/listings.h"
#include "reports/safe_text.h"
#include "stacks/stack_file.h"
#include "suites/case.h"
#include "suites/space/space.h"

namespace tunefork {
namespace {

// Whether the entry names cases that only a user's own job, config or newer stack brings.
bool names_own_cases(const std::string& entry) {
  return entry.starts_with("rehearsal/") || entry.starts_with("audit/") ||
         (entry.starts_with("explore/") && !space::is_id_of_a_point(entry)) ||
         could_be_an_architecture_case(entry);
}

struct EarlierFile {
  std::string text;
  std::vector<Waiver> waivers;
};

EarlierFile earlier_file(const fs::path& file) try {
  if (!fs::exists(file)) return {};
  if (!fs::is_regular_file(file)) throw BadInput("it is not an ordinary file");
  const std::string text = read_text(file);
  if (text.find_first_not_of(" \t\n") == std::string::npos) return {};
  return {text, read_waiver_file(file)};
} catch (const std::runtime_error& error) {
  throw BadInput(fmt::format("--write-waivers leaves {} alone, since it is no waiver file; name another ({})",
                             file.string(), error.what()));
}

// Comments and globs would be lost with it.
fs::path keep_a_copy(const fs::path& file) {
  fs::path copy = file.string() + ".orig";
  for (int number = 2; fs::exists(fs::symlink_status(copy)); ++number)
    copy = fmt::format("{}.orig{}", file.string(), number);
  write_file(copy, read_file(file));
  return copy;
}

}  // namespace

void check_waivers(const std::vector<Waiver>& waivers) {
  if (waivers.empty()) return;
  std::set<std::string_view> ids;
  for (const Case& entry : all_cases()) ids.insert(entry.id);
  for (const Waiver& waiver : waivers) {
    for (const std::string& cause : waiver.causes) {
      if (!find_cause(cause))
        throw BadInput(
            fmt::format("a waiver names '{}', which is no cause; docs/causes.md lists them", cause));
    }
    try {
      for (const std::string& entry : waiver.cases) {
        if (ids.contains(entry) || names_own_cases(entry)) continue;
        const std::string id = select_cases(Profile::full, {entry}).at(0).id;
        if (space::is_id_of_a_point(entry) && id != entry)
          throw BadInput(fmt::format("'{}' must be written as reports write it: {}", entry, id));
      }
    } catch (const BadInput& error) {
      throw BadInput(std::string("in a waiver, ") + error.what());
    }
  }
}

WaiverOutput::WaiverOutput(const std::string& file) : file_(file) {
  if (file_.empty()) return;
  earlier_file(file_);
  fs::path nearest = fs::weakly_canonical(fs::absolute(file_));
  while (!fs::exists(nearest)) nearest = nearest.parent_path();
  const bool blocked = !file_.has_filename() || (!fs::exists(file_) && !fs::is_directory(nearest));
  if (blocked || access(nearest.c_str(), W_OK) != 0)
    throw BadInput(
        fmt::format("cannot write {}: {}", file, blocked ? "no file can be there" : std::strerror(errno)));
}

std::string WaiverOutput::write(const Results& results) const {
  if (file_.empty()) return "";
  const std::string name = printable(file_.string());
  const auto judged = [](const CaseResult& result) {
    return result.verdict.outcome == Outcome::pass || is_failure(result.verdict.outcome);
  };
  if (std::ranges::none_of(
          results.stacks, [&](const StackResult& stack) { return std::ranges::any_of(stack.cases, judged); }))
    return fmt::format("No case was judged, so {} is not written.\n", name);

  // Read only now, since another run may have added to it meanwhile.
  const EarlierFile earlier = earlier_file(file_);
  const ExactWaivers exact = exact_waivers(results, earlier.waivers);
  std::string heading;
  RE2::PartialMatch(earlier.text, R"(^((?:#.*\n|\n)*))", &heading);
  std::string said = fmt::format("Waivers: {} lists {}.\n", name, counted(exact.failures.size(), "failure"));
  if (!earlier.text.empty() && earlier.text != heading + waiver_file_text(earlier.waivers))
    said += fmt::format("  The file as you wrote it is now {}.\n", printable(keep_a_copy(file_).string()));
  write_file(fs::weakly_canonical(file_), heading + waiver_file_text(exact.waivers));

  if (!exact.kept.empty())
    said += fmt::format("  It keeps its waivers for cases that this run did not judge: {}.\n",
                        a_few_of({exact.kept.begin(), exact.kept.end()}));
  if (!exact.not_waivable.empty())
    said += fmt::format("  Failures that are unexplained or lack evidence cannot be waived: {}.\n",
                        a_few_of({exact.not_waivable.begin(), exact.not_waivable.end()}));
  if (!results.complete) said += "  The run is incomplete, so there may be more failures.\n";
  return said;
}

}  // namespace tunefork
