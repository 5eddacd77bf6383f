#include "rehearse/data/messages.h"

#include <fmt/format.h>

#include "base/errors.h"
#include "rehearse/data/printed.h"
#include "rehearse/data/rows.h"

namespace tunefork {
namespace {

using nlohmann::json;

std::string usual_role(const std::string& role) {
  static const std::map<std::string, std::string> roles{
      {"human", "user"},       {"gpt", "assistant"},           {"chatgpt", "assistant"},
      {"bot", "assistant"},    {"model", "assistant"},         {"bard", "assistant"},
      {"bing", "assistant"},   {"function_call", "assistant"}, {"tool_call", "assistant"},
      {"observation", "tool"}, {"tool_response", "tool"}};
  return roles.contains(role) ? roles.at(role) : role;
}

// Tables fill the calls of other messages with empty lists and objects, or with the text of those.
bool holds_call(const json& value) {
  if (value.is_string()) {
    const json inner = json_in(value);
    return inner.is_structured() ? holds_call(inner) : !inner.is_null() && !is_blank(value);
  }
  if (!value.is_structured()) return false;
  for (const auto& [key, part] : value.items()) {
    if (key != "type" && key != "id" && holds_call(part)) return true;
  }
  return false;
}

void require_key(const json& message, const std::string& key, const std::string& path) {
  if (!message.contains(key))
    throw BadInput(fmt::format(
        "{} has no '{}', which LLaMA-Factory reads. Name the messages' keys and roles under \"tags\" in "
        "dataset_info.json",
        path, key));
}

}  // namespace

Turn turn_in(const RowField& field, const std::string& role, const std::string& path) {
  Turn turn{role, field.text(), path, role == "assistant"};
  if (is_blank(turn.content)) turn.lack = !field ? "missing" : field.is_filled() ? "empty" : "null";
  return turn;
}

bool is_message(const json& value, const FieldMapping& mapping) {
  return is_message(value) || value.contains(mapping.role_key);
}

void add_message(json& message, const std::string& path, const FieldMapping& mapping,
                 std::vector<Turn>& turns) {
  // `datasets` stores messages as JSON if their fields differ, and to_csv writes them so.
  if (message.is_string()) message = json_in(message);
  if (!message.is_object())
    throw BadInput(path + " is no message; it must be an object with a role and a content");
  const bool by_tags = mapping.binding && mapping.formatting == "sharegpt";
  if (by_tags) require_key(message, mapping.role_key, path);
  const RowFields fields(message);
  const auto named = [&](const std::string& key, const char* usual, const char* other) {
    return key.empty() ? fields.find({usual, other}) : fields.find({key, usual, other});
  };
  const RowField role = named(mapping.role_key, "role", "from");
  if (!role && fields.find({"human"})) {
    turns.push_back(turn_in(fields.find({"human"}), "user", path + ".human"));
    return turns.push_back(turn_in(fields.find({"assistant"}), "assistant", path + ".assistant"));
  }
  const std::string written = plain_name(role.text());
  if (written.empty()) throw BadInput(path + " has no 'role' or 'from'");
  const RowField content = named(mapping.content_key, "content", "value");
  if (by_tags && content) require_key(message, mapping.content_key, path);
  Turn& turn = turns.emplace_back(turn_in(
      content, mapping.roles.contains(written) ? mapping.roles.at(written) : usual_role(written), path));
  if (by_tags && !mapping.roles.contains(written)) turn.unknown_role = role.text();
  if (const auto& trained = mapping.trained_roles; !trained.empty())
    turn.answer = trained.contains(written) || trained.contains(turn.role);
  for (const auto& [key, value] : message.items()) {
    const bool is_empty = value.is_string() ? value.get_ref<const std::string&>().empty() : value.empty();
    if (&value == role.value || &value == content.value || is_empty) continue;
    turn.more[key] = value;
    if ((key == "tool_calls" || key == "function_call") && holds_call(value))
      turn.only_calls = !turn.lack.empty();
  }
  if (turn.only_calls) turn.lack.clear();
}

}  // namespace tunefork
