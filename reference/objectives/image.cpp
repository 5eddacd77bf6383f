// Next-token prediction after an image, whose own positions have no label.
#include "reference/objective.h"

namespace tunefork::definitions {

Objective image() {
  Objective objective = causal();
  objective.title = "an image before its text";
  objective.auto_class = "AutoModelForImageTextToText";
  objective.logits = nullptr;
  return objective;
}

}  // namespace tunefork::definitions
