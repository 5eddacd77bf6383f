#include "rehearse/data/labels.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <utility>
#include "base/text.h"

namespace tunefork {

void LabelCheck::measure(const Example& example, std::size_t length) {
  ++measured_;
  if (rules_.max_length > 0 && length > rules_.max_length) ++truncated_;
  if (length <= longest_ && measured_ > 1) return;
  longest_ = length;
  longest_place_ = example.place;
}

// The first token of a row is never predicted.
std::string LabelCheck::fault_of_ids(const Example& example) const {
  const Tokens& labels = example.labels ? *example.labels : example.ids;
  if (labels.size() != example.ids.size())
    return fmt::format("has {} labels for {} tokens", labels.size(), example.ids.size());
  const std::size_t kept = std::min(labels.size(), rules_.max_length > 0 ? rules_.max_length : SIZE_MAX);
  const std::size_t start = rules_.truncation == Truncation::keeps_end ? labels.size() - kept : 0;
  std::size_t first = start + 1;
  while (first < labels.size() && labels[first] == ignored_label) ++first;
  if (first >= labels.size())
    return start == 0 ? "has no label after its first token"
                      : fmt::format("has no label in the last {} tokens, which are kept", kept);
  return first < start + kept
             ? ""
             : fmt::format("has its first label at position {}, and is cut at {} tokens", first, kept);
}

std::string LabelCheck::lack_of(const Turn& turn) const {
  if (!turn.lack.empty() || turn.only_calls || tokenizer_ == nullptr) return turn.lack;
  std::string rest = turn.content;
  std::string found;
  for (const std::string& token : {tokenizer_->eos, tokenizer_->bos, tokenizer_->pad}) {
    if (token.empty() || rest.find(token) == std::string::npos) continue;
    RE2::GlobalReplace(&rest, RE2::QuoteMeta(token), "");
    found = token;
  }
  return !found.empty() && is_blank(rest) ? fmt::format("only '{}'", found) : "";
}

bool LabelCheck::check_turns(const Example& example) {
  const auto add_to = [&](Tally& tally, const std::string& what) {
    tally.add(example, [&] { return what; });
    return false;
  };
  for (const TurnSequence& sequence : example.sequences) {
    const std::vector<Turn>& turns = sequence.turns;
    for (const Turn& turn : turns) {
      if (!turn.unknown_role.empty())
        return add_to(unlabelled_, fmt::format("is skipped by LLaMA-Factory: the role '{:.40}' of {} is none "
                                               "of the tags in dataset_info.json",
                                               turn.unknown_role, turn.path));
    }
    if (turns.empty() || (rules_.masks_prompt && std::ranges::none_of(turns, &Turn::answer)))
      return add_to(unlabelled_, "has no turn of the assistant");
    const auto mute =
        std::ranges::find_if(turns, [&](const Turn& turn) { return turn.answer && !lack_of(turn).empty(); });
    if (mute == turns.end()) continue;
    if (example.kind == Kind::text) return !mute->content.empty() || add_to(unlabelled_, "is empty");
    const bool lacks_field = mute->lack == "missing" && mute->path.find('[') == std::string::npos;
    return add_to(lacks_field ? absent_[mute->path] : blank_,
                  fmt::format("has no answer: {} is {}", mute->path, lack_of(*mute)));
  }
  return true;
}

// A template drops the calls if it writes the same without them.
void LabelCheck::check_calls(const std::vector<Call>& calls) {
  std::vector<TurnSequence> bare;
  for (const Call& call : calls) {
    for (Turn& turn : bare.emplace_back(*call.sequence).turns) {
      if (!turn.answer || !turn.only_calls) continue;
      turn.more.erase("tool_calls");
      turn.more.erase("function_call");
    }
  }
  std::vector<Excerpt> excerpts;
  for (std::size_t i = 0; i < calls.size(); ++i)
    excerpts.push_back({calls[i].example, &bare[i], bare[i].turns.size()});
  const std::vector<Encoded> encoded = tokenizer_->encode(excerpts);
  const Example* named = nullptr;
  for (std::size_t i = 0; i < calls.size(); ++i) {
    const Call& call = calls[i];
    if (encoded[i].text != call.whole->text || std::exchange(named, call.example) == call.example) continue;
    blank_.add(*named, [&] {
      return fmt::format("has no answer: {} is only a tool call, which the tokenizer's chat template drops",
                         call.answer->path);
    });
  }
}

// load_dataset gives each row every column, with null in those that it lacks.
void LabelCheck::name_rows_with_other_fields() {
  for (auto& [column, groups] : by_answer_fields_) {
    std::map<std::string, std::int64_t> rows;
    for (const auto& [fields, tally] : groups) {
      for (const std::string& field : fields) rows[field] += tally.count;
    }
    const std::string usual =
        std::ranges::max_element(rows, {}, [](const auto& entry) { return entry.second; })->first;
    for (auto& [fields, tally] : groups) {
      if (std::ranges::count(fields, usual) > 0) continue;
      for (std::string& sentence : tally.sentences)
        sentence += fmt::format(" Other rows have {}, which is null in this one once it is loaded.", usual);
      empty_.take_in(tally);
    }
  }
  by_answer_fields_.clear();
}

void LabelCheck::add_doubts(const Example& example, const TurnSequence& sequence, const Encoded& whole,
                            std::vector<Doubt>& doubts) const {
  if (rules_.max_length == 0 || whole.ids.size() < rules_.max_length || example.kind == Kind::text) return;
  std::vector<std::size_t> answers;
  for (std::size_t i = 0; i < sequence.turns.size(); ++i) {
    if (sequence.turns[i].answer && sequence.turns[i].lack.empty()) answers.push_back(i);
  }
  if (answers.empty()) return;
  if (rules_.masks_history) answers = {answers.back()};
  const auto doubt = [&](std::size_t answer, std::size_t turns, bool takes_all) {
    doubts.push_back({{&example, &sequence, turns, turns == answer, !whole.refusal.empty()},
                      &sequence.turns[answer],
                      whole.ids.size(),
                      takes_all});
  };
  const bool several = answers.size() > 1;
  switch (rules_.truncation) {
    case Truncation::keeps_start:
      doubt(answers.front(), answers.front(), rules_.masks_prompt);
      if (several) doubt(answers.back(), answers.back(), false);
      break;
    case Truncation::keeps_end:
      if (answers.front() + 1 < sequence.turns.size()) doubt(answers.front(), answers.front() + 1, false);
      break;
    case Truncation::keeps_first_rounds:
      if (several) doubt(answers.back(), *(answers.end() - 2) + 1, false);
      break;
  }
}

void LabelCheck::settle(const std::vector<Doubt>& doubts) {
  std::vector<Excerpt> excerpts;
  for (const Doubt& doubt : doubts) excerpts.push_back(doubt.excerpt);
  const std::vector<Encoded> encoded = tokenizer_->encode(excerpts);
  const std::size_t kept = rules_.max_length;
  const bool keeps_end = rules_.truncation == Truncation::keeps_end;
  const Example* named = nullptr;
  for (std::size_t i = 0; i < doubts.size(); ++i) {
    const Doubt& doubt = doubts[i];
    const std::size_t before = encoded[i].ids.size();
    const bool removed = keeps_end ? before + kept <= doubt.length : before >= kept;
    if (!removed || std::exchange(named, doubt.excerpt.example) == doubt.excerpt.example) continue;
    (doubt.takes_all ? unlabelled_ : cut_off_).add(*named, [&] {
      if (doubt.takes_all)
        return fmt::format("has no label left: its prompt takes {} tokens, and it is cut at {}", before,
                           kept);
      return fmt::format(
          "loses the answer {} to truncation: {}", doubt.answer->path,
          keeps_end ? fmt::format("only the last {} of {} tokens are kept", kept, doubt.length)
                    : fmt::format("{} tokens come before it, and the row is cut at {}", before, kept));
    });
  }
}

void LabelCheck::add(const std::vector<Example>& examples, const std::vector<std::vector<Encoded>>& encoded) {
  std::vector<Doubt> doubts;
  std::vector<Call> calls;
  const bool templated = tokenizer_ != nullptr && tokenizer_->has_template && !rules_.own_template;
  for (std::size_t i = 0; i < examples.size(); ++i) {
    const Example& example = examples[i];
    std::size_t length = example.ids.size();
    for (const Encoded& whole : encoded[i]) length = std::max(length, whole.ids.size());
    if (example.kind == Kind::token_ids || tokenizer_ != nullptr) measure(example, length);
    if (example.classified) continue;
    if (std::string fault = example.kind == Kind::token_ids ? fault_of_ids(example) : ""; !fault.empty())
      unlabelled_.add(example, [&] { return fault; });
    const bool sound = check_turns(example);
    const std::vector<std::string>& fields = example.answer_fields.second;
    if (sound && !fields.empty())
      by_answer_fields_[example.answer_fields.first][fields].add(
          example, [&] { return "has its answer in " + fields.front(); });
    for (std::size_t j = 0; j < encoded[i].size(); ++j) {
      const TurnSequence& sequence = example.sequences[j];
      add_doubts(example, sequence, encoded[i][j], doubts);
      const auto call = std::ranges::find_if(sequence.turns,
                                             [](const Turn& turn) { return turn.answer && turn.only_calls; });
      if (sound && templated && sequence.is_chat && encoded[i][j].refusal.empty() &&
          call != sequence.turns.end())
        calls.push_back({&example, &sequence, &encoded[i][j], &*call});
    }
  }
  if (!calls.empty()) check_calls(calls);
  if (!doubts.empty()) settle(doubts);
}

// A field that no row has is another format, not a fault of each row. Test sets also leave theirs blank.
bool LabelCheck::end_data_set(std::int64_t rows, bool needs_answers) {
  bool answered = needs_answers || rows == 0 || blank_.count < rows;
  if (answered) empty_.take_in(blank_);
  blank_ = {};
  for (const auto& [field, tally] : absent_) {
    if (tally.count < rows) empty_.take_in(tally);
    if (tally.count == rows && field != "rejected") answered = false;
  }
  absent_.clear();
  name_rows_with_other_fields();
  return answered;
}

std::string LabelCheck::truncated_rows() const {
  const std::string longest = fmt::format("The longest is {}, with {} tokens.", longest_place_, longest_);
  if (rules_.max_length == 0) return "No maximum length is given, so no row is taken to be cut. " + longest;
  if (truncated_ == 0)
    return fmt::format("No row is cut at the maximum length of {} tokens. {}", rules_.max_length, longest);
  return fmt::format("{} of {} {} truncated at the maximum length of {} tokens. {}", truncated_,
                     counted(measured_, "row"), truncated_ == 1 ? "is" : "are", rules_.max_length, longest);
}

}  // namespace tunefork
