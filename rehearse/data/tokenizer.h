// The model's own tokenizer, on the user's stack.
#pragma once

#include "rehearse/data/example.h"
#include "rehearse/data/helper.h"

namespace tunefork {

// An example as the model would get it.
struct Encoded {
  Tokens ids;
  std::size_t prompt = 0;  // tokens before the first that is trained on when the prompt is masked
};

class Tokenizer {
 public:
  // Throws CannotJudge if the folder has no tokenizer that loads.
  Tokenizer(Helper& helper, const fs::path& folder);

  // Chats go through the chat template, if there is one. `prompt` is counted only for an example that is
  // longer than `long_from`.
  std::vector<Encoded> encode(const std::vector<Example>& examples, std::size_t long_from);
  // "'<pad>' (id 32000)", or "id 7" for one that it lacks.
  std::string name_of(std::int64_t id);

  std::int64_t size = 0;
  std::map<std::string, std::int64_t> special;
  std::string pad;  // empty if it has none
  std::string bos;
  std::string eos;
  bool pads_left = false;

 private:
  std::vector<Tokens> ids_of(const std::vector<const Example*>& examples, bool prompt_only);

  Helper& helper_;
  bool has_template_ = false;
};

}  // namespace tunefork
