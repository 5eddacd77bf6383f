#include "records/shape.h"

namespace tunefork {

std::int64_t elements(const Parameter& parameter) {
  std::int64_t count = 1;
  for (const std::int64_t extent : parameter.shape) count *= extent;
  return count;
}

std::int64_t elements(const std::vector<Parameter>& parameters) {
  std::int64_t count = 0;
  for (const Parameter& parameter : parameters) count += elements(parameter);
  return count;
}

}  // namespace tunefork
