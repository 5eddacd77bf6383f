// An encoder reads an image and the row, and a decoder predicts each label from those before it.
#include "reference/objective.h"

namespace tunefork::definitions {

Objective image_seq2seq() {
  Objective objective = seq2seq();
  objective.title = "an encoder of images and text, and a decoder";
  objective.auto_class = image().auto_class;
  return objective;
}

}  // namespace tunefork::definitions
