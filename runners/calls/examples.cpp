// A job's rows as people give them to SFTTrainer, whose own preparation must turn them back into those rows.
#include "fixtures/config.h"
#include "fixtures/rows.h"
#include "runners/calls/parts.h"

namespace tunefork {
namespace {

// Where packing cuts documents into rows, each ends with the end token.
std::vector<Row> documents_in(const Job& job, const std::vector<Row>& rows) {
  if (job.sft.packing != Packing::split && job.sft.packing != Packing::wrapped) return rows;
  std::vector<Row> documents(1);
  for (const Row& row : rows) {
    for (std::size_t i = 0; i < row.tokens.size(); ++i) {
      documents.back().tokens.push_back(row.tokens[i]);
      documents.back().labels.push_back(row.labels[i]);
      if (row.tokens[i] == eos_id) documents.emplace_back();
    }
  }
  documents.pop_back();
  return documents;
}

OrderedJson example_of(const Job& job, const Row& row) {
  using enum DatasetFormat;
  const OrderedJson turns = turns_of(job, row);
  const auto said = [&](std::size_t turn) -> std::string {
    return turn < turns.size() ? turns[turn].at("content") : "";
  };
  switch (job.sft.format) {
    case prompt_and_completion: return {{"prompt", said(0)}, {"completion", " " + said(1)}};
    case text: return {{"text", said(0)}};
    case formatted: return {{"body", said(0)}};
    case conversation:
    case chat:
    case whole_chat: return {{"messages", turns}};
    case chat_completion:
      return {{"prompt", OrderedJson::array({turns.at(0)})},
              {"completion", OrderedJson::array({turns.at(1)})}};
    case tokenized: break;
  }
  std::vector<int> mask;
  for (const std::int64_t label : row.labels) mask.push_back(label == ignored_label ? 0 : 1);
  return {{"input_ids", row.tokens}, {"completion_mask", mask}};
}

}  // namespace

// A header says whose turn it is. Without one, the user says what has no label, and the assistant the rest.
OrderedJson turns_of(const Job& job, const Row& row) {
  OrderedJson turns;
  bool answers = false;
  for (std::size_t i = 0; i + (job.sft.adds_end ? 1 : 0) < row.tokens.size(); ++i) {
    if (has_chat_headers(job) && row.tokens[i] >= user_header.front()) {
      answers = row.tokens[i] >= assistant_header.front();
      continue;
    }
    if (!has_chat_headers(job)) answers = trains_whole_text(job.sft.format) || row.labels[i] != ignored_label;
    const std::string role = answers ? "assistant" : "user";
    const std::string word = word_for(job, row.tokens[i]);
    if (turns.empty() || turns.back()["role"] != role) {
      turns.push_back({{"role", role}, {"content", word}});
    } else {
      turns.back()["content"].get_ref<std::string&>() += " " + word;
    }
  }
  return turns;
}

OrderedJson examples_of(const Job& job, const std::vector<Row>& rows) {
  OrderedJson examples;
  for (const Row& document : documents_in(job, job.sft.max_length > 0 ? make_uncut_rows(job) : rows))
    examples.push_back(example_of(job, document));
  return examples;
}

}  // namespace tunefork
