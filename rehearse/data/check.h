// Looks through the user's rows for what would crash or corrupt training.
#pragma once

#include "judge/causes/causes.h"
#include "records/results.h"
#include "rehearse/data/classes.h"
#include "rehearse/data/labels.h"
#include "rehearse/data/special_tokens.h"
#include "rehearse/scaled_down/plan.h"

namespace tunefork {

struct DataRules {
  LengthRules lengths;
  bool resizes_table = false;  // to the tokenizer's size
  std::int64_t classes = 0;    // 0 if unknown
};

struct DataReport {
  DataFacts facts;
  std::vector<CaseResult> cases;  // one for each kind of finding
  std::vector<std::string> remarks;
  std::vector<SettingResult> gaps;  // what was not checked, and why
  bool lacks_named_field = false;   // in some row
  bool measured = false;            // whether the lengths of rows are known
};

// Memory does not grow with the rows.
class DataCheck {
 public:
  // `tokenizer` may be null; `why_none` then says why, and no check that needs it passes.
  DataCheck(const UserModel& model, const DataRules& rules, Tokenizer* tokenizer, std::string why_none);

  void add(Example example);
  // After the rows of each data set. Rows that are only evaluated or predicted need no answers.
  void end_data_set(const std::string& name, bool needs_answers);
  // Some rows could not be read, so that no check of the rows can pass.
  void miss_rows(const std::string& name);
  // Leaves the kind and the number of the training rows to the caller.
  DataReport finish();

 private:
  void flush();
  void check_ids(const std::vector<std::vector<Encoded>>& encoded);
  bool find_id_beyond_table(const Example& example, const Tokens& ids, const char* what,
                            const std::string& where);
  void conclude(const char* scenario, const std::vector<Tally>& tallies,
                const std::vector<std::string>& missing, const std::string& passed);
  void conclude_pad(const std::string& no_table);
  void name_gaps();

  const UserModel& model_;
  Tokenizer* tokenizer_;
  std::string no_tokenizer_;
  std::int64_t table_;
  std::optional<SpecialTokenCheck> special_tokens_;
  LabelCheck labels_;
  ClassCheck classes_;
  Tally beyond_table_{Cause::id_beyond_table};
  Tally refused_;  // by the chat template
  std::set<std::string> left_out_;
  std::map<std::string, Tally> remarks_;  // on rows, by their sentence
  std::string unread_;
  std::string unanswered_;
  std::vector<Example> batch_;
  std::size_t bytes_ = 0;
  std::int64_t rows_ = 0;  // of this data set
  bool has_texts_ = false;
  bool has_chats_ = false;
  bool has_classes_ = false;
  bool has_targets_ = false;  // rows whose tokens are the labels
  DataReport report_;
};

}  // namespace tunefork
