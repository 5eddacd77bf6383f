// Full fine-tuning: the model's own weights train.
#include "reference/adapter.h"

namespace tunefork::definitions {

Adapter full() { return {.title = "all weights"}; }

}  // namespace tunefork::definitions
