// Tensors that stay in the file that Python wrote them to. The stack's own model reads them there too.
#pragma once

#include <functional>
#include <nlohmann/json.hpp>

#include "base/files.h"
#include "reference/values.h"

namespace tunefork::audit {

struct Stored {
  std::string file;
  std::size_t offset = 0;
  std::vector<std::int64_t> shape;

  std::size_t size() const;
  Values read() const;
  bool operator==(const Stored&) const = default;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Stored, file, offset, shape)

using StoredTensors = std::map<std::string, Stored>;

Tensors read_all(const StoredTensors& tensors);

// Calls `take` for each whole event of a file that the drivers' Trace wrote.
void read_events(const fs::path& file, const std::function<void(const nlohmann::json&, StoredTensors)>& take);

}  // namespace tunefork::audit
