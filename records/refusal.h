// The jobs that a stack may, or must, refuse.
#pragma once

#include <string_view>

#include "records/job.h"

namespace tunefork {

struct Refusal {
  const char* what;
  std::vector<std::string_view> says;  // a relevant error has one of these
  bool required;                       // else training correctly is as good
};

std::optional<Refusal> refusal_of(const Job& job);

}  // namespace tunefork
