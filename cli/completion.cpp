#include "cli/completion.h"

#include "base/places.h"
#include "records/public_defects.h"
#include "suites/case.h"

namespace tunefork {
namespace {

std::vector<std::string> candidates(const Grammar& grammar, const std::vector<std::string>& typed) {
  std::vector<std::string> words;
  if (typed.size() < 2) {
    for (const auto& [verb, flags] : grammar) words.push_back(verb);
    return words;
  }
  const std::string& before = typed[typed.size() - 2];
  if (typed.back().starts_with('-') && grammar.contains(typed.front())) return grammar.at(typed.front());
  if (before == "--profile") return {"smoke", "standard", "full"};
  if (before == "--devices") return {"auto", "cuda", "virtual", "cpu"};
  if (before == "--dataset") return {"map", "iterable"};
  if (before == "completion") return {"bash", "zsh", "fish"};
  if (before == "replay") {
    for (const KnownDefect& defect : read_defects(resource("fixtures/defects.yml")))
      words.push_back(defect.id);
  }
  if (before == "--case" || before == "--require" || before == "repro") {
    for (const Case& entry : all_cases()) {
      const std::size_t slash = entry.id.find('/', typed.back().size());
      words.push_back(slash == std::string::npos ? entry.id : entry.id.substr(0, slash + 1));
    }
  }
  return words;
}

}  // namespace

std::set<std::string> completions(const Grammar& grammar, const std::vector<std::string>& typed) {
  std::set<std::string> offers;
  for (const std::string& word : candidates(grammar, typed)) {
    if (typed.empty() || word.starts_with(typed.back())) offers.insert(word);
  }
  return offers;
}

}  // namespace tunefork
