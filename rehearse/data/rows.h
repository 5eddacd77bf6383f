// The rows of a JSON, JSONL, CSV or text file, one at a time. `datasets` could not do this: it knows no line
// numbers, holds a JSON list whole in memory, and takes a table that is saved by columns for one row.
#pragma once

#include <functional>
#include <nlohmann/json.hpp>

#include "base/files.h"

namespace tunefork {

struct DataRow {
  nlohmann::json fields;      // an object; a binary value is {"$bytes": its size}
  std::int64_t number = 0;    // from 1
  std::int64_t line = 0;      // where it starts; 0 if it has no line of its own
  bool only_strings = false;  // as in CSV, which holds a list as its text
  std::string origin;         // its file, if there are several

  // "row 7 (line 8) of b.csv".
  std::string place() const;
};

using OnRow = std::function<void(DataRow&)>;

bool is_message(const nlohmann::json& value);

// `name` is what the user calls the file. The format is known by the contents, and memory holds one row.
// Throws BadInput, naming the line.
void read_rows(const fs::path& file, const std::string& name, const OnRow& on_row);

}  // namespace tunefork
