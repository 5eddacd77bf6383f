#include "rehearse/data/tokenizer.h"

#include <fmt/format.h>

#include <algorithm>

#include "records/errors.h"

namespace tunefork {

using nlohmann::json;

Tokenizer::Tokenizer(Helper& helper, const fs::path& folder) : helper_(helper) {
  // transformers 5 would make up an empty one.
  const std::array files{"tokenizer.json", "tokenizer.model", "vocab.json", "vocab.txt", "spiece.model"};
  if (folder.empty() ||
      std::ranges::none_of(files, [&](const char* file) { return fs::exists(folder / file); }))
    throw CannotJudge("there are no tokenizer files beside the model's config");
  const json facts = helper.call({"open_tokenizer", folder.string()});
  size = facts.at("size");
  special = facts.at("special");
  pad = facts.at("pad");
  bos = facts.at("bos");
  eos = facts.at("eos");
  pads_left = facts.at("pads_left");
  has_template_ = facts.at("has_template");
}

std::vector<Tokens> Tokenizer::ids_of(const std::vector<const Example*>& examples, bool prompt_only) {
  if (examples.empty()) return {};
  json texts = json::array();
  json chats = json::array();
  for (const Example* example : examples) {
    std::string text;
    json& chat = chats.emplace_back(json::array());
    for (const auto& [role, content] : example->turns) {
      if (prompt_only && role == "assistant") break;
      text += content;
      if (has_template_ && example->kind == Kind::chat)
        chat.push_back({{"role", role}, {"content", content}});
    }
    texts.push_back(std::move(text));
  }
  // A template brings its own special tokens, and what closes a whole text is no part of its prompt.
  const bool templated = has_template_ && examples.front()->kind == Kind::chat;
  if (templated) {
    json rendered = helper_.call({"render", chats, prompt_only});
    for (std::size_t i = 0; i < texts.size(); ++i) {
      if (!rendered[i].is_null()) texts[i] = std::move(rendered[i]);
    }
  }
  std::vector<Tokens> all = helper_.call({"encode", texts, !templated});
  for (Tokens& ids : all) {
    if (prompt_only && !templated && !ids.empty() && special.contains(eos) && ids.back() == special.at(eos))
      ids.pop_back();
  }
  return all;
}

std::vector<Encoded> Tokenizer::encode(const std::vector<Example>& examples, std::size_t long_from) {
  std::vector<const Example*> texts;
  for (const Example& example : examples) {
    if (example.kind != Kind::token_ids) texts.push_back(&example);
  }
  std::vector<Encoded> encoded(examples.size());
  std::vector<Tokens> ids = ids_of(texts, false);
  std::vector<const Example*> long_ones;
  for (std::size_t i = 0; i < texts.size(); ++i) {
    if (ids[i].size() > long_from) long_ones.push_back(texts[i]);
    encoded[texts[i] - examples.data()].ids = std::move(ids[i]);
  }
  ids = ids_of(long_ones, true);
  for (std::size_t i = 0; i < long_ones.size(); ++i)
    encoded[long_ones[i] - examples.data()].prompt = ids[i].size();
  return encoded;
}

std::string Tokenizer::name_of(std::int64_t id) {
  if (id < 0 || id >= size) return fmt::format("id {}", id);
  return fmt::format("'{}' (id {})", helper_.call({"token_of", id}).get<std::string>(), id);
}

}  // namespace tunefork
