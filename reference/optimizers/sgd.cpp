// Gradient descent without momentum, whose update shows the gradient's scale as it is.
#include "reference/optimizer.h"

namespace tunefork::definitions {

Optimizer sgd() {
  return {.name = "sgd",
          .plain_class = "torch.optim.SGD",
          .direction = [](const OptimizerSettings&, const Values& gradient, OptimizerState&) {
            return gradient;
          }};
}

}  // namespace tunefork::definitions
