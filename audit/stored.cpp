#include "audit/stored.h"

#include <fstream>
#include <numeric>

#include "base/errors.h"

namespace tunefork::audit {

std::size_t Stored::size() const {
  return std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies());
}

Values Stored::read() const {
  std::vector<float> narrow(size());
  std::ifstream stream(file, std::ios::binary);
  stream.seekg(static_cast<std::streamoff>(offset));
  if (!stream.read(reinterpret_cast<char*>(narrow.data()),
                   static_cast<std::streamsize>(size() * sizeof(float))))
    throw CannotJudge("a recorded tensor cannot be read");
  Values values(size());
  std::ranges::copy(narrow, std::begin(values));
  return values;
}

Tensors read_all(const StoredTensors& tensors) {
  Tensors all;
  for (const auto& [name, stored] : tensors) all[name] = stored.read();
  return all;
}

void read_events(const fs::path& file,
                 const std::function<void(const nlohmann::json&, StoredTensors)>& take) {
  std::ifstream stream(file, std::ios::binary);
  const std::size_t end = fs::file_size(file);
  for (std::string line; std::getline(stream, line) && !stream.eof();) {
    const auto event = nlohmann::json::parse(line);
    std::size_t offset = stream.tellg();
    StoredTensors tensors;
    for (const nlohmann::json& entry : event.at("tensors")) {
      const Stored& stored = tensors[entry.at("name")] = {file, offset, entry.at("shape")};
      offset += stored.size() * sizeof(float);
    }
    if (offset > end) return;
    stream.seekg(static_cast<std::streamoff>(offset));
    take(event, std::move(tensors));
  }
}

}  // namespace tunefork::audit
