// Finds the rows that masking and truncation leave without something to learn, and the answers that say
// nothing.
#pragma once

#include "judge/causes/causes.h"
#include "rehearse/data/findings.h"
#include "rehearse/data/tokenizer.h"

namespace tunefork {

enum class Truncation {
  keeps_start,
  keeps_end,
  keeps_first_rounds,  // LLaMA-Factory's: the round that crosses the length keeps part of its prompt and its
                       // answer
};

struct LengthRules {
  std::size_t max_length = 0;  // 0 truncates nothing
  Truncation truncation = Truncation::keeps_start;
  bool masks_prompt = true;
  bool masks_history = false;  // only the last answer is trained on
  bool own_template = false;   // the job names a chat template in place of the tokenizer's
};

class LabelCheck {
 public:
  // Without a tokenizer, texts are not measured.
  LabelCheck(const LengthRules& rules, Tokenizer* tokenizer) : rules_(rules), tokenizer_(tokenizer) {}

  // `encoded` has each example's sequences, or none without a tokenizer.
  void add(const std::vector<Example>& examples, const std::vector<std::vector<Encoded>>& encoded);
  // False if the `rows` rows that were added since the last call are of a format without answers.
  bool end_data_set(std::int64_t rows, bool needs_answers);

  std::vector<Tally> findings() const { return {unlabelled_, empty_, cut_off_}; }
  bool has_measured() const { return measured_ > 0; }
  // How many rows are truncated, in a sentence.
  std::string truncated_rows() const;

 private:
  // An answer that truncation may remove, and the excerpt whose length tells.
  struct Doubt {
    Excerpt excerpt;
    const Turn* answer = nullptr;
    std::size_t length = 0;  // of the whole sequence
    bool takes_all = false;  // without it no label is left
  };

  // An answer that is only a tool call, and its chat as the template wrote it.
  struct Call {
    const Example* example = nullptr;
    const TurnSequence* sequence = nullptr;
    const Encoded* whole = nullptr;
    const Turn* answer = nullptr;
  };

  void measure(const Example& example, std::size_t length);
  std::string fault_of_ids(const Example& example) const;
  // Empty if the turn says something.
  std::string lack_of(const Turn& turn) const;
  // Whether it found nothing.
  bool check_turns(const Example& example);
  void check_calls(const std::vector<Call>& calls);
  void name_rows_with_other_fields();
  void add_doubts(const Example& example, const TurnSequence& sequence, const Encoded& whole,
                  std::vector<Doubt>& doubts) const;
  void settle(const std::vector<Doubt>& doubts);

  LengthRules rules_;
  Tokenizer* tokenizer_;
  Tally unlabelled_{Cause::row_without_labels};
  Tally empty_{Cause::empty_answer};
  Tally cut_off_{Cause::answer_cut_off};
  // Of this data set: the answers that say nothing, and those that are missing, by the name of their field.
  Tally blank_;
  std::map<std::string, Tally> absent_;
  std::map<Column, std::map<std::vector<std::string>, Tally>> by_answer_fields_;  // its other rows
  std::int64_t measured_ = 0;
  std::int64_t truncated_ = 0;
  std::size_t longest_ = 0;
  std::string longest_place_;
};

}  // namespace tunefork
