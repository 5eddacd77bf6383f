// TOML files, as JSON values. Python's tomllib does the parsing.
#pragma once

#include <initializer_list>
#include <nlohmann/json.hpp>
#include <string>

#include "base/errors.h"
#include "base/files.h"

namespace tunefork {

using Toml = nlohmann::json;

// Throws BadInput, naming the file and the line, if it is not TOML.
Toml read_toml(const fs::path& file);

// The value under these keys. Null, which iterates as an empty list, if there is none.
const Toml& value_at(const Toml& table, std::initializer_list<const char*> keys);

// Empty if there is none. Throws Toml::exception if the value is no text.
std::string text_at(const Toml& table, std::initializer_list<const char*> keys);

// Calls `read`, and throws BadInput if that finds a value of the wrong type in the file.
template <class Read>
auto reading_toml(const fs::path& file, const Read& read) try {
  return read();
} catch (const Toml::exception& error) {
  const std::string reason = error.what();
  throw BadInput(file.string() + " is malformed:" + reason.substr(reason.find(']') + 1));
}

}  // namespace tunefork
