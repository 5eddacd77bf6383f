#include "rehearse/data/example.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "records/errors.h"
#include "rehearse/data/rows.h"
#include "rehearse/input/limits.h"

namespace tunefork {
namespace {

using nlohmann::json;
using Names = std::initializer_list<const char*>;

std::string plain_name(const std::string& name) {
  std::string plain;
  for (const unsigned char c : name.substr(0, name.find_last_not_of(" \t") + 1)) {
    if (std::isspace(c) == 0 || !plain.empty())
      plain += c == ' ' || c == '-' ? '_' : static_cast<char>(std::tolower(c));
  }
  return plain;
}

// An object's fields by their names in any letter case.
class Fields {
 public:
  explicit Fields(json& object) {
    if (!object.is_object()) throw BadInput("a message must be an object");
    for (const auto& [name, value] : object.items()) fields_[plain_name(name)] = &value;
  }

  json* find(Names names) const {
    for (const char* name : names) {
      if (const auto found = fields_.find(name); found != fields_.end()) return found->second;
    }
    return nullptr;
  }

  // CSV holds a list as its text.
  json* list(Names names) const {
    json* value = find(names);
    if (value == nullptr || !value->is_string())
      return value != nullptr && value->is_array() ? value : nullptr;
    const auto& text = value->get_ref<const std::string&>();
    bool deep = false;
    json parsed = json::parse(
        text,
        [&](int depth, json::parse_event_t, const json&) {
          return !(deep = deep || depth > deepest_nesting);
        },
        false);
    if (deep || !parsed.is_array()) return nullptr;
    *value = std::move(parsed);
    return value;
  }

  std::string names() const {
    std::vector<std::string> all;
    for (const auto& [name, value] : fields_) all.push_back(name.substr(0, 40));
    return fmt::to_string(fmt::join(all, ", "));
  }

 private:
  std::map<std::string, json*> fields_;
};

std::string text_of(const json* value) {
  if (value == nullptr || value->is_null()) return "";
  if (value->is_string()) return *value;
  if (!value->is_array())
    return value->is_object() ? text_of(value->contains("text") ? &(*value)["text"] : nullptr)
                              : value->dump();
  std::string text;
  for (const json& part : *value) text += text_of(&part);
  return text;
}

Tokens ids_of(const json& list) {
  if (!std::ranges::all_of(list, &json::is_number_integer))
    throw BadInput("token ids and their labels must be whole numbers");
  return list;
}

void add_messages(json& messages, Example& example) {
  for (json& message : messages) {
    const Fields fields(message);
    std::string role = plain_name(text_of(fields.find({"role", "from"})));
    if (role.empty()) throw BadInput("a message has no 'role' or 'from'");
    if (role == "gpt" || role == "chatgpt" || role == "bot" || role == "model" || role == "bard" ||
        role == "bing")
      role = "assistant";
    example.turns.push_back(
        {role == "human" ? "user" : role,
         text_of(fields.find({"content", "value"})) +
             (fields.find({"tool_calls"}) != nullptr && !fields.find({"tool_calls"})->empty()
                  ? " (a tool call)"
                  : "")});
  }
}

void fill(const Fields& fields, const std::string& text_field, Example& example) {
  const Names labels{"label", "labels", "class", "target"};
  const Names answers{"completion", "output", "response", "answer"};
  const json* named = fields.find({text_field.c_str()});
  if (const json* ids = fields.list({"input_ids"})) {
    example.kind = Kind::token_ids;
    example.ids = ids_of(*ids);
    if (const json* own = fields.list({"labels"})) example.labels = ids_of(*own);
    if (!example.labels && fields.find(labels) != nullptr) example.label = text_of(fields.find(labels));
  } else if (json* messages = named != nullptr && named->is_string()
                                  ? nullptr
                                  : fields.list({"messages", "conversations", "conversation"})) {
    example.kind = Kind::chat;
    add_messages(*messages, example);
  } else if (named == nullptr && fields.find(answers) != nullptr &&
             fields.find({"prompt", "instruction", "input", "question", "query"}) != nullptr) {
    const bool chats = fields.find({"prompt"}) != nullptr && fields.find({"prompt"})->is_array() &&
                       fields.find(answers)->is_array();
    example.kind = chats ? Kind::chat : Kind::completion;
    if (chats) {
      for (json* part : {fields.find({"prompt"}), fields.find(answers)}) add_messages(*part, example);
      return;
    }
    std::string prompt;
    for (const char* name : {"prompt", "instruction", "question", "query", "input"})
      prompt += text_of(fields.find({name}));
    example.turns = {{"user", prompt}, {"assistant", text_of(fields.find(answers))}};
  } else if (const json* text = named != nullptr ? named
                                                 : fields.find({"text", "content", "sentence", "sentence1",
                                                                "premise", "review"})) {
    example.turns = {{"assistant", text_of(text) + text_of(fields.find({"sentence2", "hypothesis"}))}};
    if (fields.find(labels) == nullptr) return;
    example.kind = Kind::labelled;
    if (fields.list(labels) == nullptr)
      example.label = text_of(fields.find(labels));  // a list is one flag a class
  } else {
    throw BadInput(
        fmt::format("it has the fields {}. tunefork reads text (with or without label), prompt and "
                    "completion, input and output, messages, conversations, or input_ids",
                    fields.names()));
  }
}

}  // namespace

Example example_of(DataRow& row, const std::string& text_field) {
  Example example{.place = row.place()};
  try {
    fill(Fields(row.fields), text_field.empty() ? "\n" : plain_name(text_field), example);
  } catch (const BadInput& error) {
    throw BadInput(fmt::format("the data's {}: {}", example.place, error.what()));
  }
  return example;
}

std::string name(Kind kind) {
  return std::array{"text", "prompts and completions", "conversations", "labelled text", "token ids"}.at(
      static_cast<int>(kind));
}

}  // namespace tunefork
