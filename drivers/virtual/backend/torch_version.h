// The release of torch that the backend is being compiled against.
#pragma once

#include <torch/csrc/api/include/torch/version.h>

#define TUNEFORK_TORCH_AT_LEAST(major, minor) \
  (TORCH_VERSION_MAJOR * 100 + TORCH_VERSION_MINOR >= (major) * 100 + (minor))
