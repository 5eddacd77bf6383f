#include "rehearse/data/findings.h"

#include <fmt/format.h>

namespace tunefork {
namespace {

constexpr std::size_t findings_named = 10;

}  // namespace

void Tally::add(const Example& example, const std::function<std::string()>& what) {
  ++count;
  if (sentences.size() < findings_named)
    sentences.push_back(fmt::format("R{} {}.", example.place.substr(1), what()));
}

void Tally::take_in(const Tally& other) {
  count += other.count;
  for (const std::string& sentence : other.sentences) {
    if (sentences.size() < 2 * findings_named) sentences.push_back(sentence);
  }
}

Verdict verdict_of_tallies(const std::vector<Tally>& tallies, const std::string& missing,
                           const std::string& passed) {
  Verdict verdict{Outcome::fail};
  for (const Tally& tally : tallies) {
    if (tally.count == 0) continue;
    verdict.causes.push_back(name(tally.cause));
    verdict.notes.insert(verdict.notes.end(), tally.sentences.begin(), tally.sentences.end());
    if (tally.count > std::ssize(tally.sentences))
      verdict.notes.push_back(fmt::format("And {} more.", tally.count - std::ssize(tally.sentences)));
  }
  if (verdict.causes.empty())
    return missing.empty() ? Verdict{Outcome::pass, passed}
                           : Verdict{Outcome::error, fmt::format("This could not be checked: {}.", missing)};
  verdict.summary = verdict.notes.front();
  verdict.notes.erase(verdict.notes.begin());
  if (!missing.empty()) verdict.notes.push_back(fmt::format("There may be more, since {}.", missing));
  return verdict;
}

}  // namespace tunefork
