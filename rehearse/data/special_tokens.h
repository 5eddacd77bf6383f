// Finds the text of special tokens where the tokenizer would read it as those tokens.
#pragma once

#include <memory>

#include "rehearse/data/findings.h"
#include "rehearse/data/tokenizer.h"

namespace re2 {
class RE2;
}
#include "judge/causes/causes.h"

namespace tunefork {

class SpecialTokenCheck {
 public:
  // Throws CannotJudge if there are too many tokens to search for.
  explicit SpecialTokenCheck(const Tokenizer& tokenizer);
  ~SpecialTokenCheck();

  void add(const Example& example);
  // Tells strays from the format of the `rows` rows that were added since the last call, and remarks on that.
  void end_data_set(std::int64_t rows, std::vector<std::string>& remarks);
  const Tally& strays() const { return strays_; }

 private:
  const Tokenizer& tokenizer_;
  std::unique_ptr<re2::RE2> tokens_;
  std::map<std::pair<std::string, std::string>, Tally> undecided_;  // by token and field
  Tally strays_{Cause::special_token_in_content};
};

}  // namespace tunefork
