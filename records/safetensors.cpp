#include "records/safetensors.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <fstream>
#include <nlohmann/json.hpp>
#include <set>

#include "base/errors.h"

namespace tunefork {
namespace {

using nlohmann::json;

constexpr const char* single_file = "model.safetensors";
constexpr const char* index_file = "model.safetensors.index.json";

std::shared_ptr<const std::byte> map_file(const fs::path& file, std::size_t size) {
  const int descriptor = open(file.c_str(), O_RDONLY | O_CLOEXEC);
  void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  close(descriptor);
  if (start == MAP_FAILED) throw std::runtime_error(std::strerror(errno));
  return {static_cast<const std::byte*>(start), [start, size](const std::byte*) { munmap(start, size); }};
}

void write_tensors(const fs::path& file, const std::vector<Parameter>& parameters, const char* dtype,
                   std::int64_t element_bytes, const std::function<const void*(const Parameter&)>& data_of) {
  json header{{"__metadata__", {{"format", "pt"}}}};
  std::int64_t offset = 0;
  for (const Parameter& parameter : parameters) {
    const std::int64_t end = offset + element_bytes * elements(parameter);
    header[parameter.name] = {{"dtype", dtype}, {"shape", parameter.shape}, {"data_offsets", {offset, end}}};
    offset = end;
  }
  std::string text = header.dump();
  text.resize((text.size() + 7) / 8 * 8, ' ');  // aligns the data
  const std::uint64_t header_size = text.size();

  std::ofstream out(file, std::ios::binary);
  out.write(reinterpret_cast<const char*>(&header_size), sizeof header_size) << text;
  for (const Parameter& parameter : parameters)
    out.write(static_cast<const char*>(data_of(parameter)), element_bytes * elements(parameter));
  out.close();
  if (!out) throw CannotJudge(fmt::format("cannot write {}: {}", file.string(), std::strerror(errno)));
}

}  // namespace

StoredTensors read_safetensors(const fs::path& file) {
  try {
    const std::size_t size = fs::file_size(file);
    std::uint64_t header_size = 0;
    if (size < sizeof header_size) throw std::runtime_error("it is cut off");
    const auto mapping = map_file(file, size);
    std::memcpy(&header_size, mapping.get(), sizeof header_size);
    if (header_size > size - sizeof header_size) throw std::runtime_error("its header is cut off");
    const char* text = reinterpret_cast<const char*>(mapping.get()) + sizeof header_size;
    const json header = json::parse(text, text + header_size);
    const std::size_t start = sizeof header_size + header_size;

    StoredTensors tensors;
    for (const auto& [name, entry] : header.items()) {
      if (name == "__metadata__") continue;
      const std::size_t begin = entry.at("data_offsets").at(0);
      const std::size_t end = entry.at("data_offsets").at(1);
      if (begin > end || end > size - start) throw std::runtime_error("tensor " + name + " is cut off");
      tensors[name] = {
          entry.at("dtype"), entry.at("shape"), {mapping, mapping.get() + start + begin}, end - begin};
    }
    return tensors;
  } catch (const std::exception& error) {
    throw CannotJudge(fmt::format("cannot read {}: {}", file.string(), error.what()));
  }
}

StoredTensors read_checkpoint(const fs::path& folder) {
  if (!fs::exists(folder / index_file)) return read_safetensors(folder / single_file);
  const json index = json::parse(read_file(folder / index_file), nullptr, false);
  if (!index.contains("weight_map")) throw CannotJudge((folder / index_file).string() + " has no weight_map");
  std::set<std::string> shards;
  for (const json& shard : index["weight_map"]) shards.insert(shard.get<std::string>());
  StoredTensors tensors;
  for (const std::string& shard : shards) tensors.merge(read_safetensors(folder / shard));
  return tensors;
}

void write_safetensors(const fs::path& file, const std::vector<Parameter>& parameters, const Fill& fill) {
  std::vector<std::uint16_t> values;
  write_tensors(file, parameters, "BF16", sizeof(std::uint16_t), [&](const Parameter& parameter) {
    values.resize(elements(parameter));
    fill(parameter, values);
    return values.data();
  });
}

void write_safetensors(const fs::path& file, const Arrays& arrays) {
  std::vector<Parameter> parameters;
  for (const auto& [name, array] : arrays) parameters.push_back({name, array.shape});
  std::vector<float> values;
  write_tensors(file, parameters, "F32", sizeof(float), [&](const Parameter& parameter) {
    values = arrays.at(parameter.name).values.read();
    return values.data();
  });
}

void write_checkpoint(const fs::path& folder, const std::vector<Parameter>& parameters, const Fill& fill,
                      std::int64_t shard_bytes) {
  std::vector<std::vector<Parameter>> shards(1);
  for (const Parameter& parameter : parameters) {
    if (2 * elements(shards.back()) >= shard_bytes) shards.emplace_back();
    shards.back().push_back(parameter);
  }
  if (shards.size() == 1) return write_safetensors(folder / single_file, parameters, fill);
  json index{{"metadata", {{"total_size", 2 * elements(parameters)}}}};
  for (std::size_t i = 0; i < shards.size(); ++i) {
    const std::string file = fmt::format("model-{:05}-of-{:05}.safetensors", i + 1, shards.size());
    write_safetensors(folder / file, shards[i], fill);
    for (const Parameter& parameter : shards[i]) index["weight_map"][parameter.name] = file;
  }
  write_file(folder / index_file, index.dump());
}

}  // namespace tunefork
