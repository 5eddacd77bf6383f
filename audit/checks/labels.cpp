// Which tokens of a causal model's rows are trained on.
#include <fmt/format.h>

#include <algorithm>

#include "audit/checks/checks.h"
#include "audit/trained_tokens.h"
#include "base/text.h"

namespace tunefork::audit {
namespace {

// Over all recorded steps.
struct Tally {
  int documents = 0;
  int targets = 0;
  int padding_targets = 0;
  int targets_after_padding = 0;
  int targets_across_documents = 0;
  int targets_without_label = 0;  // that the loader had masked
  int new_token_targets = 0;
  int without_target = 0;  // documents, as are the rest
  int doubled_starts = 0;
  int with_prompt = 0;
  int with_end_token = 0;
  int with_trained_end = 0;
  bool is_the_loss_at_fault = false;  // it trains on what the collator has masked
};

void count_columns(const RowLayout& row, const std::vector<bool>& trained, const Facts& facts, Tally& tally) {
  const bool has_labels = has_aligned_labels(row);
  for (std::size_t i = 0; i < trained.size(); ++i) {
    if (!trained[i]) continue;
    ++tally.targets;
    const Document* own = row.document_at(i);
    const Document* before = i == 0 ? own : row.document_at(i - 1);
    // Where the pad token is the end token, a mask that is made from the ids hides the real end too.
    const bool is_hidden_end = before != nullptr && facts.tokens.end.contains(row.tokens[i]);
    if (own == nullptr && !is_hidden_end) {
      tally.is_the_loss_at_fault = tally.is_the_loss_at_fault || (has_labels && row.labels[i] < 0);
      ++tally.padding_targets;
    } else if (before == nullptr) {
      ++tally.targets_after_padding;
    } else if (own != nullptr && own != before) {
      ++tally.targets_across_documents;
    } else if (has_labels && row.labels[i] < 0) {
      ++tally.targets_without_label;
      tally.is_the_loss_at_fault = true;
    }
    if (own != nullptr && facts.checkpoint_vocabulary > 0 && row.tokens[i] >= facts.checkpoint_vocabulary)
      ++tally.new_token_targets;
  }
}

void count_document(const RowLayout& row, const Document& document, const std::vector<bool>& trained,
                    const SpecialTokens& special, Tally& tally) {
  Tokens targets;
  bool has_end = false;
  const bool padding_follows = document.end < trained.size() && row.is_padding[document.end];
  for (std::size_t i = document.begin; i < document.end + (padding_follows ? 1 : 0); ++i) {
    if (trained[i]) targets.push_back(row.tokens[i]);
    has_end = has_end || (i > document.begin && i < document.end && special.end.contains(row.tokens[i]));
  }
  ++tally.documents;
  tally.without_target += targets.empty() ? 1 : 0;
  tally.with_prompt += !targets.empty() && targets.size() + 1 < row.tokens_of(document).size() ? 1 : 0;
  tally.with_end_token += has_end ? 1 : 0;
  // A chat's turn may end in a token of its own, and then in a line break.
  const bool ends_turn = std::any_of(
      targets.end() - std::min<std::ptrdiff_t>(2, std::ssize(targets)), targets.end(),
      [&](std::int64_t token) { return special.special.contains(token) && !special.start.contains(token); });
  tally.with_trained_end +=
      ends_turn ||
              std::ranges::any_of(targets, [&](std::int64_t token) { return special.end.contains(token); })
          ? 1
          : 0;
  const Tokens tokens = row.tokens_of(document);
  tally.doubled_starts +=
      tokens.size() > 1 && tokens[0] == tokens[1] && special.start.contains(tokens[0]) ? 1 : 0;
}

Tally tally_of(const Reading& reading) {
  Tally tally;
  for (const StepReading& step : reading.steps) {
    for (const PassReading& pass : step.passes) {
      const std::vector<std::vector<bool>> trained = trained_columns(pass, step.loss);
      for (std::size_t row = 0; row < pass.rows.size(); ++row) {
        count_columns(pass.rows[row], trained[row], reading.facts(), tally);
        for (const Document& document : pass.rows[row].documents)
          count_document(pass.rows[row], document, trained[row], reading.facts().tokens, tally);
      }
    }
  }
  return tally;
}

const std::vector<std::string> where_labels_are_made{"collator", "loader", "trainer", "forward"};

void check_end_token(const Tally& tally, Findings& findings) {
  if (tally.with_trained_end > 0 || tally.targets == 0) return;
  // An answer of a word or two is a class, which needs no end.
  const bool has_answers = tally.with_prompt > 0 && tally.targets > 3 * tally.documents;
  if (tally.with_end_token > 0 && tally.targets > 3 * tally.documents) {
    findings.fails(Requirement::labels,
                   {Cause::end_token_masked,
                    fmt::format("The end token is in {} of {} documents and is never trained on, so the "
                                "model will not learn to stop.",
                                tally.with_end_token, tally.documents),
                    "If the pad token is the end token, mask the labels where attention_mask is 0, and not "
                    "by id. Or give the tokenizer a pad token of its own.",
                    where_labels_are_made});
  } else if (has_answers) {
    findings.fails(
        Requirement::labels,
        {Cause::end_token_missing,
         fmt::format("None of {} answers ends in an end token, so the model will not learn to stop.",
                     tally.documents),
         "Append tokenizer.eos_token to each answer, and see that truncation leaves it.",
         where_labels_are_made});
  } else {
    findings.remark(
        fmt::format("No end token is trained on in these {} documents. If the model should learn to stop, "
                    "append tokenizer.eos_token to each.",
                    tally.documents));
  }
}

bool tables_train(const Facts& facts) {
  return std::ranges::any_of(facts.trainable, [&](const std::string& name) {
    return std::ranges::any_of(facts.tables,
                               [&](const std::string& table) { return name.starts_with(table); });
  });
}

}  // namespace

void check_labels(const Reading& reading, Findings& findings) {
  // Labels that belong to other tokens would show here as every other fault too.
  if (reading.facts().head != HeadKind::causal || findings.has_failed(Requirement::targets)) return;
  findings.holds(Requirement::labels);
  const Tally tally = tally_of(reading);
  const std::vector<std::string> roles =
      tally.is_the_loss_at_fault ? std::vector<std::string>{"loss", "forward"} : where_labels_are_made;
  const auto fails_if = [&](int count, Cause cause, const std::string& summary, const char* fix) {
    if (count > 0) findings.fails(Requirement::labels, {cause, summary, fix, roles});
  };
  fails_if(
      tally.padding_targets, Cause::padding_trained_on,
      fmt::format("Padding is trained on: it is {} of {} targets.", tally.padding_targets, tally.targets),
      tally.is_the_loss_at_fault ? "The collator masks it. Give the loss the batch's labels as they are."
                                 : "Set the labels to -100 wherever attention_mask is 0.");
  fails_if(tally.targets_across_documents, Cause::next_document_trained_on,
           fmt::format(
               "The last token of a packed document is trained to predict the first of the next, {} times.",
               tally.targets_across_documents),
           "Set the label of each document's first token to -100.");
  fails_if(tally.targets_without_label, Cause::prompt_trained_on,
           fmt::format("{} of {} targets are tokens whose label the collator had set to -100.",
                       tally.targets_without_label, tally.targets),
           "Give the loss the batch's labels, and not its input_ids.");
  fails_if(tally.doubled_starts, Cause::start_token_doubled,
           fmt::format("{} of {} documents begin with the start token twice.", tally.doubled_starts,
                       tally.documents),
           "The text has it already, as from a chat template. Tokenize with add_special_tokens=False.");
  fails_if(tables_train(reading.facts()) ? 0 : tally.new_token_targets, Cause::new_tokens_frozen,
           fmt::format("Tokens that were added to the vocabulary are {} targets, and their new rows in the "
                       "embedding and the head do not train.",
                       tally.new_token_targets),
           "Add both to modules_to_save, or name the tokens in trainable_token_indices.");
  if (tally.targets_after_padding > 0)
    findings.remark(
        "With padding on the left, each row's first token is predicted from padding. Set its label to -100, "
        "or pad on the right.");

  // Another loss may well leave a row, or its end, alone.
  const bool is_plain =
      !reading.facts().alignment &&
      std::ranges::all_of(reading.steps, [](const StepReading& step) { return step.loss != Loss::own; });
  if (!is_plain && tally.with_end_token == 0) return;
  fails_if(is_plain ? tally.without_target : 0, Cause::row_without_labels,
           fmt::format("{} of {} documents have no token that is trained on.", tally.without_target,
                       tally.documents),
           "Raise the maximum length if it cuts the answers off, see that the marker of an answer is found, "
           "or drop these rows.");
  if (!reading.facts().tokens.end.empty()) check_end_token(tally, findings);
}

}  // namespace tunefork::audit
