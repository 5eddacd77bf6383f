#include "rehearse/data/check.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <utility>
#include "base/text.h"

namespace tunefork {
namespace {

constexpr std::size_t batch_rows = 512;
constexpr std::size_t batch_bytes = 1 << 20;
constexpr std::size_t most_fields_named = 100;

}  // namespace

DataCheck::DataCheck(const UserModel& model, const DataRules& rules, Tokenizer* tokenizer,
                     std::string why_none)
    : model_(model),
      tokenizer_(tokenizer),
      no_tokenizer_(std::move(why_none)),
      table_(model.table),
      labels_(rules.lengths, tokenizer),
      classes_(model, rules.classes) {
  if (tokenizer == nullptr) return;
  if (rules.resizes_table) table_ = std::max(table_, tokenizer->size);
  special_tokens_.emplace(*tokenizer);
}

void DataCheck::add(Example example) {
  ++rows_;
  (example.classified ? has_classes_ : has_targets_) = true;
  has_texts_ = has_texts_ || example.kind != Kind::token_ids;
  has_chats_ = has_chats_ || std::ranges::any_of(example.sequences, &TurnSequence::is_chat);
  if (left_out_.size() < most_fields_named)
    left_out_.insert(example.left_out.begin(), example.left_out.end());
  for (const std::string& remark : example.remarks) {
    if (remarks_.size() < most_fields_named || remarks_.contains(remark))
      remarks_[remark].add(example, [&] { return "needs a look: " + remark; });
  }
  report_.lacks_named_field = report_.lacks_named_field || example.lacks_named_field;
  if (special_tokens_) special_tokens_->add(example);
  classes_.add(example);
  for (const RowText& text : example.texts) bytes_ += text.value.size();
  bytes_ += sizeof(std::int64_t) * example.ids.size();
  batch_.push_back(std::move(example));
  if (batch_.size() == batch_rows || bytes_ > batch_bytes) flush();
}

void DataCheck::flush() {
  std::vector<Excerpt> wholes;
  for (const Example& example : batch_) {
    for (const TurnSequence& sequence : example.sequences)
      wholes.push_back({&example, &sequence, sequence.turns.size()});
  }
  std::vector<Encoded> all = tokenizer_ != nullptr ? tokenizer_->encode(wholes) : std::vector<Encoded>();
  std::vector<std::vector<Encoded>> encoded(batch_.size());
  for (std::size_t i = 0; i < all.size(); ++i)
    encoded[wholes[i].example - batch_.data()].push_back(std::move(all[i]));
  for (std::size_t i = 0; i < batch_.size(); ++i) {
    const auto refused =
        std::ranges::find_if(encoded[i], [](const Encoded& one) { return !one.refusal.empty(); });
    if (refused != encoded[i].end())
      refused_.add(batch_[i],
                   [&] { return "raises " + refused->refusal.substr(0, refused->refusal.find('\n')); });
  }
  check_ids(encoded);
  labels_.add(batch_, encoded);
  batch_.clear();
  bytes_ = 0;
}

bool DataCheck::find_id_beyond_table(const Example& example, const Tokens& ids, const char* what,
                                     const std::string& where) {
  const bool are_labels = example.labels && &ids == &*example.labels;
  const auto at = std::ranges::find_if(ids, [&](std::int64_t id) {
    return (id < 0 && (!are_labels || id != ignored_label)) || (table_ > 0 && id >= table_);
  });
  if (at == ids.end()) return false;
  beyond_table_.add(example, [&] {
    return fmt::format("has the {} {} at position {}{}, and the embedding table has {} rows", what,
                       tokenizer_ != nullptr ? tokenizer_->name_of(*at) : fmt::format("id {}", *at),
                       at - ids.begin(), where.empty() ? "" : " of " + where, table_);
  });
  return true;
}

void DataCheck::check_ids(const std::vector<std::vector<Encoded>>& encoded) {
  // The texts that this template drops, or that no sequence has: the job's own code may use them.
  std::vector<std::string> others;
  std::vector<std::pair<const Example*, const RowText*>> owners;
  for (std::size_t i = 0; i < batch_.size(); ++i) {
    const Example& example = batch_[i];
    const auto is_beyond = [&](const Encoded& whole) {
      return find_id_beyond_table(example, whole.ids, "token", "");
    };
    if (find_id_beyond_table(example, example.ids, "token", "") ||
        (example.labels && find_id_beyond_table(example, *example.labels, "label", "")) ||
        std::ranges::any_of(encoded[i], is_beyond))
      continue;
    if (tokenizer_ == nullptr || tokenizer_->size <= table_) continue;
    for (const RowText& text : example.texts) {
      const auto has_it = [&](const Encoded& whole) {
        return whole.text.find(text.value) != std::string::npos;
      };
      if (std::ranges::any_of(encoded[i], has_it)) continue;
      others.push_back(text.value);
      owners.emplace_back(&example, &text);
    }
  }
  if (others.empty()) return;
  const std::vector<Tokens> ids = tokenizer_->ids_of(others, false);
  const Example* named = nullptr;
  for (std::size_t i = 0; i < ids.size(); ++i) {
    const auto [example, text] = owners[i];
    if (example != named && find_id_beyond_table(*example, ids[i], "token", text->path)) named = example;
  }
}

void DataCheck::end_data_set(const std::string& name, bool needs_answers) {
  flush();
  if (special_tokens_) special_tokens_->end_data_set(rows_, report_.remarks);
  if (!classes_.end_data_set(rows_, needs_answers))
    report_.gaps.push_back(
        {"the classes of " + name, "", Standing::not_tested, "every row's is -1 or empty"});
  if (!labels_.end_data_set(std::exchange(rows_, 0), needs_answers)) {
    const std::string why = fmt::format(
        "no row of {} has an answer in completion, output, response or a field that the job names", name);
    if (needs_answers) unanswered_ = why;
    report_.gaps.push_back(
        {"the answers of " + name, "", needs_answers ? Standing::blocking : Standing::not_tested, why});
  }
}

void DataCheck::miss_rows(const std::string& name) { unread_ = name + " could not be read to its end"; }

void DataCheck::conclude(const char* scenario, const std::vector<Tally>& tallies,
                         const std::vector<std::string>& missing, const std::string& passed) {
  const auto first = std::ranges::find_if_not(missing, &std::string::empty);
  report_.cases.push_back(
      {.id = fmt::format("rehearsal/data-{}/{}/-/-", scenario, model_.type),
       .requirement = "the data",
       .verdict = verdict_of_tallies(tallies, first == missing.end() ? "" : *first, passed),
       .devices = "none"});
}

void DataCheck::conclude_pad(const std::string& no_table) {
  const std::string pad = tokenizer_ != nullptr ? tokenizer_->pad : "";
  Tally beyond{Cause::pad_beyond_table};
  const auto check = [&](const std::string& whose, std::int64_t id) {
    if (table_ > 0 && id >= table_)
      beyond.take_in({beyond.cause,
                      1,
                      {fmt::format("{} is {}, and the embedding table has {} rows.", whose, id, table_)}});
  };
  if (!pad.empty())
    check(fmt::format("The id of the tokenizer's pad token '{}'", pad), tokenizer_->special.at(pad));
  if (model_.pad_id) check("The config's pad_token_id", *model_.pad_id);
  if (beyond.count > 0 || !pad.empty())
    conclude("pad-token", {beyond}, {no_table}, "The pad id is within the table.");
  if (tokenizer_ == nullptr) return;
  report_.facts.pads_left = tokenizer_->pads_left;
  report_.facts.pad_is_eos = pad.empty() || pad == tokenizer_->eos;
  if (pad.empty()) {
    report_.remarks.emplace_back(
        "The tokenizer has no pad token, so the job must set one before it pads. tunefork takes that to be "
        "EOS.");
  } else if (report_.facts.pad_is_eos) {
    report_.remarks.push_back(
        fmt::format("The pad token is the EOS token '{}'. A collator that masks labels by the pad id would "
                    "never train the model to stop.",
                    pad));
  }
}

void DataCheck::name_gaps() {
  const auto add = [&](const std::string& subject, Standing standing, const std::string& reason) {
    report_.gaps.push_back({subject, "", standing, reason});
  };
  if (has_texts_ && tokenizer_ == nullptr) add("the data's tokens", Standing::blocking, no_tokenizer_);
  if (has_chats_ && tokenizer_ != nullptr && !tokenizer_->has_template)
    add("the chat template", Standing::not_tested,
        "the tokenizer has none, so chats are longer than they were counted");
  if (refused_.count > 0) {
    add("the chat template", Standing::not_tested,
        fmt::format("it refuses {}, which were checked without it", counted(refused_.count, "row")));
    report_.remarks.push_back(
        fmt::format("The tokenizer's chat template refuses {}, and a job that applies it stops there. {}",
                    counted(refused_.count, "row"), refused_.sentences.front()));
  }
  for (const auto& [remark, rows] : remarks_) {
    report_.remarks.push_back(rows.sentences.front());
    if (rows.count > 1)
      report_.remarks.back() += fmt::format(" This holds for {}.", counted(rows.count, "row"));
  }
  if (!left_out_.empty())
    report_.remarks.push_back(fmt::format("These fields were not checked: {}.", fmt::join(left_out_, ", ")));
}

DataReport DataCheck::finish() {
  if (!has_classes_ && !has_targets_) return report_;
  const std::string no_table = table_ > 0 ? "" : "the model's config has no vocab_size";
  const std::string no_tokens =
      has_texts_ && tokenizer_ == nullptr ? "it needs the tokenizer, and " + no_tokenizer_ : "";
  conclude("token-ids", {beyond_table_}, {no_tokens, no_table, unread_},
           fmt::format("Every id is within the table of {}.", table_));
  if (has_texts_)
    conclude("special-tokens", {special_tokens_ ? special_tokens_->strays() : Tally{}}, {no_tokens, unread_},
             "No text holds a stray special token.");
  if (const std::string why = classes_.why_no_range(); has_classes_ && !why.empty()) {
    report_.gaps.push_back({"the range of the classes", "", Standing::not_tested, why});
  } else if (has_classes_) {
    conclude("classes", {classes_.out_of_range()}, {unread_}, "Every class is within range.");
  }
  if (has_targets_)
    conclude("labels", labels_.findings(), {no_tokens, unanswered_, unread_}, "Every row keeps a label.");
  report_.measured = labels_.has_measured();
  if (report_.measured) report_.remarks.insert(report_.remarks.begin(), labels_.truncated_rows());
  conclude_pad(no_table);
  name_gaps();
  return report_;
}

}  // namespace tunefork
