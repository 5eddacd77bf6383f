#include "reports/listings.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.h"
#include "records/waiver_coverage.h"
#include "reports/safe_text.h"

namespace tunefork {

Listing not_run(const std::vector<CaseResult>& cases) {
  std::map<std::pair<std::string, std::string>, std::vector<std::string>> by_reason;
  std::size_t count = 0;
  for (const CaseResult& result : cases) {
    if (has_run(result.verdict.outcome)) continue;
    by_reason[{result.verdict.summary, result.verdict.remedy}].push_back(result.id);
    ++count;
  }
  Listing listing{fmt::format("Not run ({})", count)};
  for (const auto& [key, ids] : by_reason) {
    constexpr std::string_view opening = "Not run: ";
    const auto& [summary, remedy] = key;
    const std::string reason = summary.substr(summary.starts_with(opening) ? opening.size() : 0);
    listing.entries.push_back({printable(fmt::format("{}: {}{}{}", counted(ids.size(), "case"), reason,
                                                     remedy.empty() ? "" : " ", remedy)),
                               ids});
  }
  std::ranges::stable_sort(listing.entries, std::greater(),
                           [](const ListedCases& entry) { return entry.ids.size(); });
  return listing;
}

Listing no_longer_needed(const StackResult& stack) {
  Listing listing{"Waivers no longer needed on this stack",
                  {},
                  "Remove them, or let --write-waivers FILE bring the list up to date.",
                  40};
  for (const Waiver& waiver : unneeded_waivers(stack)) {
    const char* doubt =
        std::ranges::any_of(waiver.cases, is_glob) ? " A glob may also match cases that did not run." : "";
    listing.entries.push_back({printable(fmt::format("These ran and do not fail for {}.{}",
                                                     fmt::join(waiver.causes, " or "), doubt)),
                               waiver.cases});
  }
  return listing;
}

std::vector<Listing> listings_of(const StackResult& stack) {
  std::vector<Listing> listings{not_run(stack.cases), no_longer_needed(stack)};
  std::erase_if(listings, [](const Listing& listing) { return listing.entries.empty(); });
  return listings;
}

std::string plain_text(const Listing& listing) {
  std::string text = listing.title + "\n";
  for (const ListedCases& entry : listing.entries)
    text += fmt::format("  {}\n      {}\n", entry.sentence, a_few_of(entry.ids, listing.shown));
  return listing.advice.empty() ? text : fmt::format("{}  {}\n", text, listing.advice);
}

std::size_t count_not_run(const StackResult& stack) {
  return std::ranges::count_if(stack.cases,
                               [](const CaseResult& result) { return !has_run(result.verdict.outcome); });
}

std::string a_few_of(std::vector<std::string> ids, std::size_t shown) {
  const std::string rest = ids.size() > shown ? fmt::format(" and {} more", ids.size() - shown) : "";
  ids.resize(std::min(ids.size(), shown));
  return printable(fmt::format("{}{}", fmt::join(ids, ", "), rest));
}

}  // namespace tunefork
