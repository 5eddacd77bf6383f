#include "rehearse/data/special_tokens.h"

#include <fmt/ranges.h>
#include <re2/re2.h>

#include "base/errors.h"

namespace tunefork {

SpecialTokenCheck::SpecialTokenCheck(const Tokenizer& tokenizer) : tokenizer_(tokenizer) {
  std::vector<std::string> quoted;
  for (const auto& [token, id] : tokenizer.special) {
    if (token.find_first_not_of(" \t\n") != std::string::npos) quoted.push_back(RE2::QuoteMeta(token));
  }
  if (quoted.empty()) return;
  RE2::Options options;
  options.set_longest_match(true);
  options.set_max_mem(256 << 20);  // some tokenizers have thousands
  tokens_ = std::make_unique<RE2>(fmt::format("({})", fmt::join(quoted, "|")), options);
  if (!tokens_->ok())
    throw CannotJudge("the tokenizer's special tokens cannot be searched for: " + tokens_->error());
}

SpecialTokenCheck::~SpecialTokenCheck() = default;

void SpecialTokenCheck::add(const Example& example) {
  static const RE2 placeholder("(?i)image|img|video|audio|vision");
  if (!tokens_) return;
  std::set<std::pair<std::string, std::string>> seen;
  for (const RowText& text : example.texts) {
    std::string_view rest = text.value;
    // Outside chats, people write out the tokens that open and close a text.
    if (text.opens && rest.starts_with(tokenizer_.bos)) rest.remove_prefix(tokenizer_.bos.size());
    rest = rest.substr(0, rest.find_last_not_of(" \n") + 1);
    if (text.closes && rest.ends_with(tokenizer_.eos)) rest.remove_suffix(tokenizer_.eos.size());
    for (std::string token; RE2::FindAndConsume(&rest, *tokens_, &token);) {
      if (!seen.insert({token, text.field}).second) continue;
      if (example.has_media && RE2::PartialMatch(token, placeholder)) continue;
      const bool pads = token == tokenizer_.pad && token != tokenizer_.eos;
      (text.templated || pads ? strays_ : undecided_[{token, text.field}]).add(example, [&] {
        return fmt::format("has the text of the special token '{}' (id {}) in {}", token,
                           tokenizer_.special.at(token), text.path);
      });
    }
  }
}

void SpecialTokenCheck::end_data_set(std::int64_t rows, std::vector<std::string>& remarks) {
  for (const auto& [where, tally] : undecided_) {
    if (tally.count > 1 && 2 * tally.count > rows) {
      remarks.push_back(fmt::format("{} rows have '{}' in {}, which is read as part of their format.",
                                    tally.count, where.first, where.second));
    } else {
      strays_.take_in(tally);
    }
  }
  undecided_.clear();
}

}  // namespace tunefork
