#include "rehearse/data/check.h"

#include <fmt/ranges.h>
#include <re2/re2.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "records/errors.h"
#include "rehearse/data/rows.h"
#include "rehearse/data/tokenizer.h"

namespace tunefork {
namespace {

constexpr std::size_t rows_named = 10;
constexpr std::size_t batch_rows = 512;
constexpr std::size_t batch_bytes = 1 << 20;
constexpr std::int64_t rows_between_reports = 50'000;

// Counts the rows with one kind of finding, and names the first few.
struct Tally {
  std::int64_t rows = 0;
  std::vector<std::string> sentences;

  void add(const Example& example, const std::function<std::string()>& what) {
    ++rows;
    if (sentences.size() < rows_named)
      sentences.push_back(fmt::format("R{} {}.", example.place.substr(1), what()));
  }
};

class Check {
 public:
  Check(const UserModel& model, const DataRules& rules, Helper& helper)
      : model_(model), rules_(rules), helper_(helper), table_(model.table) {}

  void add(DataRow& row) {
    Example example = example_of(row, rules_.text_field);
    if (rows_++ == 0) begin(example);
    for (const Turn& turn : example.turns) bytes_ += turn.content.size();
    bytes_ += sizeof(std::int64_t) * example.ids.size();
    batch_.push_back(std::move(example));
    if (batch_.size() == batch_rows || bytes_ > batch_bytes) flush();
  }

  DataReport finish(const fs::path& file) {
    if (rows_ == 0) throw BadInput(fmt::format("{} has no rows", file.string()));
    flush();
    report_.facts.rows = rows_;
    const Kind kind = *report_.facts.kind;
    report_.remarks.insert(report_.remarks.begin(),
                           fmt::format("The data: {} rows of {}.", rows_, name(kind)));
    if (table_ > 0 && (tokenizer_ || kind == Kind::token_ids))
      conclude("token-ids", beyond_, "id-beyond-table",
               fmt::format("Every id is within the table of {}.", table_));
    if (tokenizer_ && kind != Kind::token_ids)
      conclude("special-tokens", stray_tokens(), "special-token-in-content",
               "No content holds a stray special token.");
    if (classified_) conclude_classes();
    if (!classified_) conclude("labels", unlabelled_, "row-without-labels", "Every row keeps a label.");
    conclude_pad();
    return report_;
  }

 private:
  void begin(const Example& first) {
    report_.facts.kind = first.kind == Kind::token_ids && first.label ? Kind::labelled : first.kind;
    classified_ = report_.facts.kind == Kind::labelled;
    try {
      tokenizer_.emplace(helper_, rules_.tokenizer);
    } catch (const CannotJudge& error) {
      if (first.kind != Kind::token_ids) report_.problem = error.what();
      return;
    }
    if (rules_.resizes_table) table_ = std::max(table_, tokenizer_->size);
    std::vector<std::string> quoted;
    for (const auto& [token, id] : tokenizer_->special) {
      if (token.find_first_not_of(" \t\n") != std::string::npos) quoted.push_back(RE2::QuoteMeta(token));
    }
    RE2::Options options;
    options.set_longest_match(true);
    options.set_max_mem(256 << 20);  // some tokenizers have thousands
    if (!quoted.empty()) special_.emplace(fmt::format("({})", fmt::join(quoted, "|")), options);
  }

  void flush() {
    const std::size_t longest = rules_.max_length > 0 && rules_.masks_prompt ? rules_.max_length : SIZE_MAX;
    const std::vector<Encoded> encoded =
        tokenizer_ ? tokenizer_->encode(batch_, longest) : std::vector<Encoded>(batch_.size());
    for (std::size_t i = 0; i < batch_.size(); ++i) {
      const Example& example = batch_[i];
      check_ids(example, example.kind == Kind::token_ids ? example.ids : encoded[i].ids);
      if (special_) check_content(example);
      if (example.label) check_class(example);
      if (std::string reason = classified_ ? "" : why_unlabelled(example, encoded[i]); !reason.empty())
        unlabelled_.add(example, [&] { return reason; });
    }
    batch_.clear();
    bytes_ = 0;
  }

  void check_ids(const Example& example, const Tokens& ids) {
    const auto is_beyond = [&](std::int64_t id) { return id < 0 || (table_ > 0 && id >= table_); };
    const auto found = [&](const char* what, const Tokens& list, Tokens::const_iterator at) {
      if (at == list.end()) return false;
      beyond_.add(example, [&] {
        return fmt::format("has the {} {} at position {}, and the embedding table has {} rows", what,
                           tokenizer_ ? tokenizer_->name_of(*at) : fmt::format("id {}", *at),
                           at - list.begin(), table_);
      });
      return true;
    };
    if (found("token", ids, std::ranges::find_if(ids, is_beyond)) || !example.labels) return;
    found("label", *example.labels, std::ranges::find_if(*example.labels, [&](std::int64_t id) {
            return id != ignored_label && is_beyond(id);
          }));
  }

  void check_content(const Example& example) {
    std::set<std::string> found;
    for (const Turn& turn : example.turns) {
      std::string_view rest = turn.content;
      // Outside chats, people write out the tokens that open and close a text.
      if (example.kind != Kind::chat && &turn == &example.turns.front() && rest.starts_with(tokenizer_->bos))
        rest.remove_prefix(tokenizer_->bos.size());
      rest = rest.substr(0, rest.find_last_not_of(" \n") + 1);
      if (example.kind != Kind::chat && &turn == &example.turns.back() && rest.ends_with(tokenizer_->eos))
        rest.remove_suffix(tokenizer_->eos.size());
      for (std::string token; RE2::FindAndConsume(&rest, *special_, &token);) found.insert(token);
    }
    for (const std::string& token : found)
      in_content_[token].add(example, [&] {
        return fmt::format("has the text of the special token '{}' (id {}) in its content", token,
                           tokenizer_->special.at(token));
      });
  }

  // A token that most rows of plain text have is their format, unless it is the pad token.
  Tally stray_tokens() {
    Tally stray;
    for (const auto& [token, tally] : in_content_) {
      const bool pads = token == tokenizer_->pad && token != tokenizer_->eos;
      if (report_.facts.kind != Kind::chat && !pads && tally.rows > 1 && 2 * tally.rows > rows_) {
        report_.remarks.push_back(
            fmt::format("{} rows have '{}', which is read as part of their format.", tally.rows, token));
        continue;
      }
      stray.rows += tally.rows;
      for (const std::string& sentence : tally.sentences) {
        if (stray.sentences.size() < 2 * rows_named) stray.sentences.push_back(sentence);
      }
    }
    return stray;
  }

  // The first token of a row is never predicted.
  std::string why_unlabelled(const Example& example, const Encoded& encoded) const {
    const std::size_t kept = rules_.max_length > 0 ? rules_.max_length : SIZE_MAX;
    if (example.kind == Kind::token_ids) {
      const Tokens& labels = example.labels.value_or(example.ids);
      if (labels.size() != example.ids.size())
        return fmt::format("has {} labels for {} tokens", labels.size(), example.ids.size());
      const auto first = std::find_if(labels.begin() + (labels.empty() ? 0 : 1), labels.end(),
                                      [](std::int64_t label) { return label != ignored_label; });
      if (first == labels.end()) return "has no label after its first token";
      return std::cmp_less(first - labels.begin(), kept)
                 ? ""
                 : fmt::format("has its first label at position {}, and is cut at {} tokens",
                               first - labels.begin(), kept);
    }
    const auto is_trained_on = [&](const Turn& turn) {
      // An empty completion still teaches where to stop.
      return (turn.role == "assistant" || !rules_.masks_prompt) &&
             (!turn.content.empty() || example.kind != Kind::text);
    };
    if (std::ranges::none_of(example.turns, is_trained_on))
      return example.kind == Kind::chat ? "has no turn of the assistant" : "is empty";
    return encoded.prompt < kept
               ? ""
               : fmt::format("has no label left: its prompt takes {} tokens, and it is cut at {}",
                             encoded.prompt, kept);
  }

  void check_named_class(const Example& example, const std::string& label) {
    const auto& names = model_.class_names;
    if (std::ranges::count(names, label) > 0) return;
    const bool named = !names.empty() && !names.front().starts_with("LABEL_");
    if (!label.empty() && !named && !has_numbers_) return;  // the job's own code must number them
    out_of_range_.add(example, [&] {
      return label.empty()
                 ? "has no class"
                 : fmt::format("has the class '{}', which {}", label.substr(0, 40),
                               named ? "the model's id2label lacks" : "is no number as the others are");
    });
  }

  void check_class(const Example& example) {
    std::string label = *example.label;
    RE2::GlobalReplace(&label, R"(^\s+|\s+$)", "");
    double number = 0;
    if (!RE2::FullMatch(label, R"(([-+]?[\d.]+(?:[eE][-+]?\d+)?))", &number))
      return check_named_class(example, label);
    has_numbers_ = true;
    const bool regresses = rules_.classes == 1 || model_.problem_type == "regression";
    has_fractions_ = has_fractions_ || number != std::floor(number);
    if (regresses || number == ignored_label) return;
    if (number < 0 || (rules_.classes > 0 &&
                       (number >= static_cast<double>(rules_.classes) || number != std::floor(number))))
      out_of_range_.add(example, [&] {
        return rules_.classes > 0 ? fmt::format("has the class {}, and the model has classes 0 to {}", label,
                                                rules_.classes - 1)
                                  : fmt::format("has the class {}", label);
      });
  }

  void conclude_classes() {
    if (rules_.classes == 0 && has_fractions_) {
      report_.remarks.emplace_back("The labels have fractions, so they are read as values to regress on.");
      return;
    }
    if (rules_.classes == 0)
      report_.remarks.emplace_back(
          "Neither the job nor the model says how many classes there are, so only negative ones are found.");
    conclude("classes", out_of_range_, "class-out-of-range", "Every class is within range.");
  }

  void conclude_pad() {
    Tally beyond;
    const auto check = [&](const std::string& whose, std::int64_t id) {
      if (table_ > 0 && id >= table_)
        beyond.sentences.push_back(
            fmt::format("{} is {}, and the embedding table has {} rows.", whose, id, table_));
    };
    if (tokenizer_ && !tokenizer_->pad.empty())
      check(fmt::format("The id of the tokenizer's pad token '{}'", tokenizer_->pad),
            tokenizer_->special.at(tokenizer_->pad));
    if (model_.pad_id) check("The config's pad_token_id", *model_.pad_id);
    beyond.rows = std::ssize(beyond.sentences);
    if (beyond.rows > 0 || (tokenizer_ && !tokenizer_->pad.empty()))
      conclude("pad-token", beyond, "pad-beyond-table", "The pad id is within the table.");
    if (!tokenizer_) return;
    report_.facts.pads_left = tokenizer_->pads_left;
    report_.facts.pad_is_eos = tokenizer_->pad.empty() || tokenizer_->pad == tokenizer_->eos;
    if (tokenizer_->pad.empty()) {
      report_.remarks.emplace_back(
          "The tokenizer has no pad token, so the job must set one before it pads. The twin pads with EOS.");
    } else if (report_.facts.pad_is_eos) {
      report_.remarks.push_back(
          fmt::format("The pad token is the EOS token '{}'. A collator that masks labels by the pad id would "
                      "never train the model to stop.",
                      tokenizer_->pad));
    }
  }

  void conclude(const char* scenario, const Tally& tally, const char* cause, const std::string& passed) {
    Verdict verdict{Outcome::pass, passed};
    if (tally.rows > 0)
      verdict = {Outcome::fail,
                 tally.sentences.front(),
                 {cause},
                 {tally.sentences.begin() + 1, tally.sentences.end()}};
    if (tally.rows > std::ssize(tally.sentences))
      verdict.notes.push_back(fmt::format("And {} more.", tally.rows - std::ssize(tally.sentences)));
    report_.cases.push_back({.id = fmt::format("rehearsal/data-{}/{}/-/-", scenario, model_.type),
                             .requirement = "the data",
                             .verdict = verdict,
                             .devices = "none"});
  }

  const UserModel& model_;
  const DataRules& rules_;
  Helper& helper_;
  std::int64_t table_;
  std::optional<Tokenizer> tokenizer_;
  std::optional<RE2> special_;
  std::vector<Example> batch_;
  std::size_t bytes_ = 0;
  std::int64_t rows_ = 0;
  bool classified_ = false;
  bool has_numbers_ = false;
  bool has_fractions_ = false;
  Tally beyond_;
  Tally unlabelled_;
  Tally out_of_range_;
  std::map<std::string, Tally> in_content_;
  DataReport report_;
};

void read_parquet(const fs::path& file, Helper& helper, const OnRow& on_row) {
  const auto call = [&](const nlohmann::json& request) {
    try {
      return helper.call(request);
    } catch (const CannotJudge& error) {
      if (!RE2::PartialMatch(error.what(), "^(Arrow|OSError)")) throw;
      throw BadInput(fmt::format("{} cannot be read as Parquet: {}", file.string(), error.what()));
    }
  };
  call(nlohmann::json::array({"open_parquet", file.string()}));
  DataRow row;
  for (nlohmann::json rows; !(rows = call(nlohmann::json::array({"parquet_rows"}))).empty();) {
    for (nlohmann::json& fields : rows) {
      row.fields = std::move(fields);
      ++row.number;
      on_row(row);
    }
  }
}

}  // namespace

DataReport check_data(const fs::path& file, const UserModel& model, const DataRules& rules, Helper& helper,
                      const Progress& progress) {
  Check check(model, rules, helper);
  const OnRow on_row = [&](DataRow& row) {
    check.add(row);
    if (row.number % rows_between_reports == 0) progress(fmt::format("Checked {} rows", row.number));
  };
  is_parquet(file) ? read_parquet(file, helper, on_row) : read_rows(file, on_row);
  return check.finish(file);
}

}  // namespace tunefork
