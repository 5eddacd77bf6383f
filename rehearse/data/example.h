// What a row means for training, whatever its fields are called.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "records/job.h"

namespace tunefork {

struct DataRow;

enum class Kind { text, completion, chat, labelled, token_ids };

struct Turn {
  std::string role;  // "assistant" for what is trained on when the prompt is masked
  std::string content;
};

struct Example {
  Kind kind = Kind::text;
  std::string place;
  std::vector<Turn> turns;
  Tokens ids;                        // token_ids only
  std::optional<Tokens> labels;      // one a token, if the row has them
  std::optional<std::string> label;  // its class, as written
};

// `text_field` may name the field that holds the text. Throws BadInput, naming the row, for fields that fit
// no kind.
Example example_of(DataRow& row, const std::string& text_field);

std::string name(Kind kind);

}  // namespace tunefork
