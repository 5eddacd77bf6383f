#include "rehearse/data/example.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "base/errors.h"
#include "rehearse/data/messages.h"
#include "rehearse/data/printed.h"
#include "rehearse/data/rows.h"

namespace tunefork {
namespace {

using nlohmann::json;
using Turns = std::vector<Turn>;

const std::vector<std::string>& usual_names(Column column) {
  static const std::map<Column, std::vector<std::string>> names{
      {Column::text, {"text", "content", "sentence", "sentence1", "premise", "review"}},
      {Column::prompt, {"prompt", "instruction", "question", "query", "problem", "input"}},
      {Column::input, {"input"}},
      {Column::answer, {"completion", "output", "response", "answer", "solution"}},
      {Column::messages, {"messages", "conversations", "conversation"}},
      {Column::system, {"system", "system_prompt"}},
      {Column::history, {"history"}},
      {Column::tools, {"tools"}},
      {Column::chosen, {"chosen", "chosen_response"}},
      {Column::rejected, {"rejected", "rejected_response", "rejected_messages"}},
      {Column::approval, {"kto_tag", "label"}},
      {Column::label, {"label", "labels", "class", "target"}}};
  return names.at(column);
}

Tokens ids_in(const RowField& field) {
  if (!std::ranges::all_of(*field.value, &json::is_number_integer))
    throw BadInput(fmt::format("{} must be whole numbers", field.name));
  return *field.value;
}

Turns as_prompt(Turns turns) {
  for (Turn& turn : turns) turn.answer = false;
  return turns;
}

class ExampleBuilder {
 public:
  ExampleBuilder(DataRow& row, const FieldMapping& mapping, Example& example)
      : row_(row), fields_(row.fields), mapping_(mapping), example_(example) {}

  void build() {
    if (const RowField ids = fields_.find({"input_ids"}); is_list(ids)) {
      add_ids(ids);
    } else {
      add_sequences();
    }
    for (const auto& [name, value] : row_.fields.items()) add_texts(name, value);
    example_.has_media = fields_.find({"images", "image", "videos", "video", "audios", "audio"}).is_filled();
    remark_on_turns();
    remark_on_named_fields();
  }

 private:
  bool is_mapped(Column column) const { return mapping_.columns.contains(column); }

  RowField column(Column column) const {
    if (!is_mapped(column)) return fields_.find(usual_names(column));
    RowField field = fields_.find({mapping_.columns.at(column)});
    // Trainers pass over their text field for rows of another kind.
    if (field || (mapping_.binding && column != Column::text)) return field;
    return fields_.find(usual_names(column));
  }

  void note_answer_fields(Column column) {
    if (is_mapped(column) && mapping_.binding) return;
    example_.answer_fields.first = column;
    for (const std::string& name : usual_names(column)) {
      if (const RowField field = fields_.find({name})) example_.answer_fields.second.push_back(field.name);
    }
  }

  void remark(const std::string& sentence) {
    if (std::ranges::count(example_.remarks, sentence) == 0) example_.remarks.push_back(sentence);
  }

  // For a field that must be a list if it is anything.
  bool is_list(const RowField& field) {
    const bool is_text = field && field.value->is_string();
    if (!field.read_as_list()) return false;
    if (is_text)
      remark(field.name +
             " is a list that was saved as text. It was checked as a list, but a job that loads it gets "
             "a string, and must parse it. to_json and to_parquet keep lists");
    return true;
  }

  // For a field that may as well be a text.
  bool is_chat(const RowField& field) {
    static const RE2 objects(R"(^\s*\[\s*'?\{)");
    const auto has_messages = [&](const json& value) {
      return is_message(value.is_array() && !value.empty() ? value.front() : value, mapping_);
    };
    if (!field) return false;
    if (!row_.only_strings || !field.value->is_string()) return has_messages(*field.value);
    json list = RE2::PartialMatch(field.text(), objects) ? list_in(field.text()) : json();
    if (!list.empty() && list.front().is_string()) list = json_in(list.front());
    return has_messages(list) && is_list(field);
  }

  Turns messages_in(const RowField& field) {
    Turns turns;
    templated_.insert(field.value);
    if (field.value->is_object()) add_message(*field.value, field.name, mapping_, turns);
    for (std::size_t i = 0; field.value->is_array() && i < field.value->size(); ++i)
      add_message((*field.value)[i], fmt::format("{}[{}]", field.name, i), mapping_, turns);
    return turns;
  }

  // The system prompt and the earlier rounds, where they have fields of their own.
  Turns preamble() {
    Turns turns;
    const RowField system = column(Column::system);
    const RowField history = column(Column::history);
    const RowField tools = column(Column::tools);
    templated_.insert({system.value, history.value, tools.value});
    if (tools.read_as_list() && !tools.value->empty()) example_.tools = *tools.value;
    if (!system.text().empty()) turns.push_back(turn_in(system, "system", system.name));
    for (std::size_t i = 0; history.read_as_list() && i < history.value->size(); ++i) {
      json& round = (*history.value)[i];
      const std::string path = fmt::format("{}[{}]", history.name, i);
      if (round.is_array() && round.size() == 2) {
        turns.push_back(turn_in({"", &round[0]}, "user", path + "[0]"));
        turns.push_back(turn_in({"", &round[1]}, "assistant", path + "[1]"));
      } else if (is_message(round, mapping_)) {
        add_message(round, path, mapping_, turns);
      } else {
        turns.push_back(turn_in({"", &round}, "user", path));
      }
    }
    return turns;
  }

  static TurnSequence followed_by(TurnSequence sequence, const Turns& turns) {
    sequence.turns.insert(sequence.turns.end(), turns.begin(), turns.end());
    return sequence;
  }

  TurnSequence prompt_in(const RowField& prompt) {
    if (is_chat(prompt)) return followed_by({preamble(), true}, as_prompt(messages_in(prompt)));
    std::vector<RowField> parts{prompt};
    if (!is_mapped(Column::prompt)) {
      for (const char* name : {"instruction", "question", "query", "context"})
        parts.push_back(fields_.find({name}));
    }
    parts.push_back(column(Column::input));
    Turn question{"user", "", prompt.name};
    std::set<const json*> seen;
    for (const RowField& part : parts) {
      if (!seen.insert(part.value).second || part.text().empty()) continue;
      question.content += (question.content.empty() ? "" : "\n") + part.text();
    }
    if (prompt && !prompt.is_filled() && question.content.empty()) question.lack = "null";
    opening_.insert(prompt.value);
    return followed_by({preamble()}, {question});
  }

  // `usual` is what to call the field if the row lacks it.
  void add_answer(TurnSequence prompt, const RowField& answer, const std::string& usual) {
    if (!is_chat(answer)) {
      (prompt.is_chat ? templated_ : closing_).insert(answer.value);
      return example_.sequences.push_back(
          followed_by(std::move(prompt), {turn_in(answer, "assistant", answer ? answer.name : usual)}));
    }
    Turns turns = messages_in(answer);
    if (turns.size() > 1 && turns.front().role != "assistant") {  // it repeats the prompt
      prompt.turns = preamble();
      turns = as_prompt(turns);
      turns.back().answer = turns.back().role == "assistant";
    }
    prompt.is_chat = true;
    example_.sequences.push_back(followed_by(std::move(prompt), turns));
  }

  // Two whole texts, whose prompt is what they start with alike.
  void split_shared_start() {
    Turns& chosen = example_.sequences.front().turns;
    const std::string& other = example_.sequences.back().turns.back().content;
    const std::string shared(other.begin(), std::ranges::mismatch(other, chosen.back().content).in1);
    const std::size_t end = shared.find_last_of(" \n");
    if (end == std::string::npos) return;
    for (TurnSequence& sequence : example_.sequences) {
      Turn& answer = sequence.turns.back();
      json rest = answer.content.substr(end);
      answer = turn_in({"", &rest}, "assistant", answer.path);
      (sequence.turns.end() - 2)->content = shared.substr(0, end);
    }
  }

  void add_pair(const RowField& prompt, const RowField& chosen, const RowField& rejected) {
    example_.kind = rejected ? Kind::preference : Kind::completion;
    const TurnSequence start = prompt_in(prompt);
    add_answer(start, chosen, "chosen");
    add_answer(start, rejected, "rejected");
    if (prompt || std::ranges::any_of(example_.sequences, &TurnSequence::is_chat)) return;
    opening_.insert({chosen.value, rejected.value});
    split_shared_start();
  }

  void add_chat(const RowField& messages, bool paired) {
    if (mapping_.binding && mapping_.formatting == "alpaca")
      throw BadInput(messages.name +
                     R"( is a chat, and its entry in dataset_info.json lacks "formatting": "sharegpt")");
    example_.kind = Kind::chat;
    note_answer_fields(Column::messages);
    TurnSequence chat = followed_by({preamble(), true}, messages_in(messages));
    const bool answered = !chat.turns.empty() && chat.turns.back().role == "assistant";
    const RowField completion =
        is_mapped(Column::answer) ? column(Column::answer) : fields_.find({"completion"});
    if (!paired && !answered && completion) return add_answer({as_prompt(chat.turns), true}, completion, "");
    if (answered || !paired) example_.sequences.push_back(chat);
    if (!paired) return;
    if (answered) chat.turns.pop_back();
    chat.turns = as_prompt(chat.turns);
    const RowField chosen = column(Column::chosen);
    if (chosen || !answered) add_answer(chat, chosen, "chosen");
    add_answer(chat, column(Column::rejected), "rejected");
    // A whole chat beside a whole pair is there for supervised training.
    if (!chosen || !answered) example_.kind = Kind::preference;
  }

  void add_classes(const RowField& label) {
    example_.classified = static_cast<bool>(label);
    example_.multi_label = label.read_as_list();
    if (label && !example_.multi_label) example_.classes = {label.text()};
    for (std::size_t i = 0; example_.multi_label && i < label.value->size(); ++i)
      example_.classes.push_back(RowField{"", &(*label.value)[i]}.text());
  }

  void add_text(const RowField& text) {
    if (text.value->is_array() && text.value->size() > 1 && text.value->front().is_string())
      remark(text.name + " is a list of texts, which were checked as one. If they are rows, save one a line");
    if (is_message(row_.fields) && fields_.find({"content"}))
      remark(
          "it is one message, and was checked as plain text. A chat is a list of them, in the field "
          "messages");
    const RowField second = fields_.find({"sentence2", "hypothesis"});
    Turn turn = turn_in(text, "assistant", text.name);
    turn.content += second.text();
    example_.sequences.push_back({{turn}});
    opening_.insert(text.value);
    closing_.insert(second ? second.value : text.value);
    add_classes(column(Column::label));
    example_.kind = example_.classified ? Kind::labelled : Kind::text;
  }

  void add_ids(const RowField& ids) {
    example_.kind = Kind::token_ids;
    example_.ids = ids_in(ids);
    if (const RowField labels = fields_.find({"labels"}); is_list(labels)) {
      example_.labels = ids_in(labels);
      return;
    }
    add_classes(column(Column::label));
    for (const char* name : {"completion_mask", "assistant_masks"}) {
      const RowField mask = fields_.find({name});
      if (!is_list(mask)) continue;
      if (!example_.labels) example_.labels = example_.ids;
      example_.labels->resize(mask.value->size(), ignored_label);
      for (std::size_t i = 0; i < mask.value->size(); ++i) {
        if ((*mask.value)[i] == 0 || (*mask.value)[i] == false) (*example_.labels)[i] = ignored_label;
      }
    }
  }

  void add_sequences() {
    const RowField text = column(Column::text);
    if (text && text.value->is_string() && is_mapped(Column::text) &&
        fields_.find({mapping_.columns.at(Column::text)}))
      return add_text(text);
    const RowField messages =
        is_mapped(Column::prompt) && column(Column::prompt) && !is_mapped(Column::messages)
            ? RowField{}
            : column(Column::messages);
    const RowField prompt = column(Column::prompt);
    const RowField answer = column(Column::answer);
    const RowField chosen = column(Column::chosen);
    const RowField rejected = column(Column::rejected);
    const auto says = [](const RowField& field) {
      return field && (field.value->is_string() || field.value->is_structured());
    };
    const bool paired = (says(chosen) && (rejected || !(answer || text))) ||
                        (says(rejected) && (chosen || messages || prompt));
    // Tables give every row every column, so one that is null says less about the row than one that is not.
    if (is_list(messages)) {
      add_chat(messages, paired);
    } else if (paired) {
      add_pair(prompt, chosen ? chosen : answer, rejected);
    } else if (text && !(prompt.is_filled() && answer) && !(prompt && answer.is_filled())) {
      add_text(text);
    } else if (chosen && rejected && !answer) {
      add_pair(prompt, chosen, rejected);
    } else if (prompt && (answer || !messages)) {
      add_answer(prompt_in(prompt), answer,
                 is_mapped(Column::answer) ? mapping_.columns.at(Column::answer) : "answer");
      note_answer_fields(Column::answer);
      example_.kind = example_.sequences.front().is_chat ? Kind::chat : Kind::completion;
    } else if (messages && messages.text().empty()) {
      add_chat(messages, false);
    } else {
      refuse(messages);
    }
    const std::string approval = plain_name(column(Column::approval).text());
    if (example_.kind != Kind::text && !example_.classified && (approval == "true" || approval == "false"))
      example_.kind = Kind::preference;
  }

  // What is odd, but takes no label away, and so is no finding.
  void remark_on_turns() {
    static const RE2 index(R"(\[\d+\])");
    static const RE2 known_role("user|assistant|system|developer|tool|function|ipython");
    static const RE2 null_in_csv("None|NULL|null|NaN|nan|NA|N/A|n/a|#N/A|<NA>");
    for (const TurnSequence& sequence : example_.sequences) {
      for (const Turn& turn : sequence.turns) {
        if (!turn.answer && !RE2::FullMatch(turn.role, known_role))
          remark(fmt::format("a message has the unusual role '{:.40}', and was not taken for an answer",
                             turn.role));
        if (row_.only_strings && !sequence.is_chat && RE2::FullMatch(turn.content, null_in_csv))
          remark(fmt::format("{} is '{}', which `datasets` and pandas read from CSV as null", turn.path,
                             turn.content));
        if (turn.lack != "null" || (turn.answer && !example_.classified)) continue;
        std::string path = turn.path;
        RE2::GlobalReplace(&path, index, "[...]");
        remark(path +
               " is null. It was checked as an empty text, but tokenizers and chat templates refuse null");
      }
    }
  }

  void remark_on_named_fields() {
    const bool is_text = example_.kind == Kind::text || example_.kind == Kind::labelled;
    for (const Column main : {Column::text, Column::prompt, Column::messages}) {
      if (!is_text || !mapping_.binding || !is_mapped(main) || fields_.find({mapping_.columns.at(main)}))
        continue;
      example_.lacks_named_field = true;
      remark(fmt::format("the job reads the field '{}', which is missing. {} was checked in its place",
                         mapping_.columns.at(main), example_.sequences.front().turns.front().path));
    }
  }

  [[noreturn]] void refuse(const RowField& messages) const {
    if (messages)
      throw BadInput(
          messages.name +
          " is neither a list of messages nor the text of one. Save the data with to_json or to_parquet");
    for (const Column needed : {Column::messages, Column::prompt, Column::text}) {
      if (is_mapped(needed))
        throw BadInput(fmt::format("the job reads the field '{}', and the row has only {}",
                                   mapping_.columns.at(needed), fields_.names()));
    }
    throw BadInput(fmt::format(
        "it has the fields {}. tunefork reads text (with or without label), prompt and completion, input and "
        "output, chosen and rejected, messages, conversations, or input_ids. Rename the fields, or name the "
        "one with the text in the job's dataset_text_field{}",
        fields_.names(),
        row_.only_strings ? ". The file's first line must name the columns, with no title above it" : ""));
  }

  void add_texts(const std::string& name, const json& value) {
    const std::size_t before = example_.texts.size();
    const RowText kind{
        name, name, "", templated_.contains(&value), opening_.contains(&value), closing_.contains(&value)};
    if (collect_texts(value, kind, example_.texts)) example_.left_out.push_back(name + " (bytes, not text)");
    if (example_.kind != Kind::token_ids || example_.texts.size() == before) return;
    example_.texts.resize(before);
    if (&value != column(Column::label).value)
      example_.left_out.push_back(name + " (the rows are tokenized already)");
  }

  DataRow& row_;
  RowFields fields_;
  const FieldMapping& mapping_;
  Example& example_;
  // The row's fields, by the traits that RowText has.
  std::set<const json*> templated_;
  std::set<const json*> opening_;
  std::set<const json*> closing_;
};

}  // namespace

Example example_of(DataRow& row, const FieldMapping& mapping) {
  Example example{.place = row.place()};
  for (auto field = row.fields.begin(); !mapping.kept.empty() && field != row.fields.end();) {
    const bool kept = std::ranges::count(mapping.kept, field.key()) > 0;
    if (!kept) example.left_out.push_back(field.key() + " (the job drops it)");
    field = kept ? std::next(field) : row.fields.erase(field);
  }
  try {
    ExampleBuilder(row, mapping, example).build();
  } catch (const BadInput& error) {
    throw BadInput(fmt::format("the data's {}: {}", example.place, error.what()));
  }
  return example;
}

std::string name(Kind kind) {
  switch (kind) {
    case Kind::text: return "text";
    case Kind::completion: return "prompts and completions";
    case Kind::chat: return "conversations";
    case Kind::labelled: return "labelled text";
    case Kind::token_ids: return "token ids";
    case Kind::preference: return "preferences";
  }
  std::abort();
}

}  // namespace tunefork
