// The user's model, from its config.json alone.
#pragma once

#include "records/shape.h"
#include "rehearse/input/settings.h"

namespace tunefork {

struct UserModel {
  std::string type;           // as transformers names it
  std::optional<Shape> twin;  // tiny; unset if the reference lacks the architecture
  std::int64_t table = 0;     // rows of the embedding table; 0 if the config does not say
  std::optional<std::int64_t> pad_id;
  bool classifies = false;
  int classes = 0;  // 0 if the config does not say
  std::vector<std::string> class_names;
  std::string problem_type;
};

// Remarks on each trait of the model that the twin lacks. Throws BadInput for what is no model's config.
UserModel read_model(const fs::path& config, Settings& settings);

// One of tunefork's own shapes, if the name ends in its id, as "models/granite-20b" does.
std::optional<UserModel> catalogued_model(const std::string& name);

}  // namespace tunefork
