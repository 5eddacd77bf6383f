// The safetensors format: reading checkpoints without copying them, and writing them.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/files.h"
#include "records/trace.h"

namespace tunefork {

struct StoredTensor {
  std::string dtype;  // "F32", "BF16", "F16", ...
  std::vector<std::int64_t> shape;
  std::shared_ptr<const std::byte> data;  // keeps the file mapped
  std::size_t bytes = 0;
};

using StoredTensors = std::map<std::string, StoredTensor>;

// Both throw CannotJudge if a file is missing, cut off or malformed.
StoredTensors read_safetensors(const fs::path& file);
// A folder with model.safetensors, or with an index and its shards.
StoredTensors read_checkpoint(const fs::path& folder);

// `fill` is called once for each parameter, with room for its bfloat16 bits.
using Fill = std::function<void(const Parameter&, std::span<std::uint16_t>)>;
void write_safetensors(const fs::path& file, const std::vector<Parameter>& parameters, const Fill& fill);
void write_safetensors(const fs::path& file, const Arrays& arrays);  // as float32
// Writes shards of about `shard_bytes` and their index, or one file if that is enough.
void write_checkpoint(const fs::path& folder, const std::vector<Parameter>& parameters, const Fill& fill,
                      std::int64_t shard_bytes);

}  // namespace tunefork
