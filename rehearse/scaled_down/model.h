// The user's model, from its config.json alone.
#pragma once

#include "records/shape.h"
#include "rehearse/input/settings.h"

namespace tunefork {

struct UserModel {
  std::string type;                 // as transformers names it
  std::optional<Shape> tiny_shape;  // tiny; unset if the reference lacks the architecture
  std::int64_t table = 0;           // rows of the embedding table; 0 if the config does not say
  std::optional<std::int64_t> pad_id;
  bool classifies = false;
  int classes = 0;  // 0 if the config does not say
  std::vector<std::string> class_names;
  std::string problem_type;
  std::string dtype = "bfloat16";  // of its stored weights
  double dropout = 0;              // the highest of its rates
  bool has_own_code = false;       // which trust_remote_code would run
};

// Remarks on each trait of the model that the scaled-down job lacks. Throws BadInput for what is no model's
// config.
UserModel read_model(const fs::path& config, Settings& settings);

// One of tunefork's own shapes, if the name ends in its id, as "models/granite-20b" does.
std::optional<UserModel> catalogued_model(const std::string& name);

// The class of the layers that FSDP wraps.
std::string layer_class(const UserModel& model);

}  // namespace tunefork
