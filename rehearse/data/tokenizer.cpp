#include "rehearse/data/tokenizer.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <span>

#include "base/errors.h"

namespace tunefork {
namespace {

using nlohmann::json;

json template_arguments(const Excerpt& excerpt) {
  json arguments{{"conversation", json::array()}, {"add_generation_prompt", excerpt.awaits_answer}};
  for (const Turn& turn : std::span(excerpt.sequence->turns).first(excerpt.turns)) {
    json& message = arguments["conversation"].emplace_back(turn.more);
    message["role"] = turn.role;
    message["content"] = turn.content;
  }
  if (!excerpt.example->tools.is_null()) arguments["tools"] = excerpt.example->tools;
  return arguments;
}

// Trainers put nothing between a prompt and its completion.
std::string without_template(const Excerpt& excerpt) {
  const bool separates = excerpt.sequence->is_chat || excerpt.sequence->turns.size() > 2;
  std::string text;
  for (const Turn& turn : std::span(excerpt.sequence->turns).first(excerpt.turns)) {
    if (separates && !text.empty()) text += '\n';
    text += turn.content;
    if (turn.more.contains("tool_calls")) text += turn.more["tool_calls"].dump();
  }
  return text;
}

}  // namespace

Tokenizer::Tokenizer(const Stack& stack, const Progress& progress, const fs::path& folder)
    : helper_(stack, progress) {
  // transformers 5 would make up an empty one.
  const std::array files{"tokenizer.json", "tokenizer.model", "vocab.json", "vocab.txt", "spiece.model"};
  if (folder.empty() ||
      std::ranges::none_of(files, [&](const char* file) { return fs::exists(folder / file); }))
    throw CannotJudge("there are no tokenizer files beside the model's config");
  const json facts = helper_.call({"open_tokenizer", folder.string()});
  size = facts.at("size");
  special = facts.at("special");
  pad = facts.at("pad");
  bos = facts.at("bos");
  eos = facts.at("eos");
  pads_left = facts.at("pads_left");
  has_template = facts.at("has_template");
}

std::vector<Tokens> Tokenizer::ids_of(const std::vector<std::string>& texts, bool with_special) {
  if (texts.empty()) return {};
  return helper_.call({"encode", texts, with_special});
}

std::vector<Encoded> Tokenizer::encode(const std::vector<Excerpt>& excerpts) {
  const auto is_templated = [&](const Excerpt& excerpt) {
    return has_template && excerpt.sequence->is_chat && !excerpt.plain && excerpt.turns > 0;
  };
  json chats = json::array();
  for (const Excerpt& excerpt : excerpts) {
    if (is_templated(excerpt)) chats.push_back(template_arguments(excerpt));
  }
  const json rendered = chats.empty() ? chats : helper_.call(json::array({"render", chats}));

  std::vector<Encoded> encoded;
  std::vector<bool> by_template;
  auto next = rendered.begin();
  for (const Excerpt& excerpt : excerpts) {
    const json& result = is_templated(excerpt) ? *next++ : json::object();
    by_template.push_back(result.contains("text"));
    encoded.push_back(
        {.text = by_template.back() ? result["text"].get<std::string>() : without_template(excerpt),
         .refusal = result.value("refusal", "")});
  }
  // A template brings its own special tokens.
  for (const bool templated : {true, false}) {
    std::vector<std::size_t> chosen;
    std::vector<std::string> texts;
    for (std::size_t i = 0; i < encoded.size(); ++i) {
      if (by_template[i] != templated) continue;
      chosen.push_back(i);
      texts.push_back(encoded[i].text);
    }
    std::vector<Tokens> all = ids_of(texts, !templated);
    for (std::size_t i = 0; i < chosen.size(); ++i) {
      Tokens& ids = encoded[chosen[i]].ids = std::move(all.at(i));
      // What closes a whole text is no part of its start.
      const bool is_start = excerpts[chosen[i]].turns < excerpts[chosen[i]].sequence->turns.size();
      if (is_start && !templated && !ids.empty() && special.contains(eos) && ids.back() == special.at(eos))
        ids.pop_back();
    }
  }
  return encoded;
}

std::string Tokenizer::name_of(std::int64_t id) {
  if (id < 0 || id >= size) return fmt::format("id {}", id);
  return fmt::format("'{}' (id {})", helper_.call({"token_of", id}).get<std::string>(), id);
}

}  // namespace tunefork
