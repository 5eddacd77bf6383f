// A machine with real GPUs, as far as tunefork can tell. sitecustomize.py says how they behave.
#pragma once

#include "base/places.h"
#include "base/process.h"
#include "runners/virtual_gpus.h"

namespace tunefork {

inline const Stack& default_stack() {
  static const Stack stack = prepare_stack(parse_stack_argument(""), false, [](const std::string&) {});
  return stack;
}

struct MockGpus {
  explicit MockGpus(int count, const std::string& trouble = "") {
    write_file(trouble_file, trouble);
    environment = {{"PATH", TUNEFORK_TESTS "/runners/mock_gpus:" + variable("PATH")},
                   {"PYTHONPATH", TUNEFORK_TESTS "/runners/mock_gpus"},
                   {"PYTHONDONTWRITEBYTECODE", "1"},
                   {"CUDA_VISIBLE_DEVICES", count == 1 ? "0" : "0,1"},
                   {"MOCK_GPUS", std::to_string(count)},
                   {"MOCK_TROUBLE", trouble_file},
                   {"MOCK_LIBRARY", virtual_gpu_library(default_stack(), [](const std::string&) {})}};
  }

  ScratchFolder folder;
  fs::path trouble_file = folder.path() / "trouble";
  Environment environment;
};

}  // namespace tunefork
