// The rows of a JSON, JSONL, CSV or Parquet file, one at a time.
#pragma once

#include <functional>
#include <nlohmann/json.hpp>

#include "records/files.h"

namespace tunefork {

struct DataRow {
  nlohmann::json fields;
  std::int64_t number = 0;  // from 1
  std::int64_t line = 0;    // where it starts; 0 in Parquet

  // "row 7 (line 8)".
  std::string place() const;
};

using OnRow = std::function<void(DataRow&)>;

bool is_parquet(const fs::path& file);

// For all but Parquet, which needs the stack. The format is known by the contents, and memory holds one row.
// Throws BadInput, naming the line.
void read_rows(const fs::path& file, const OnRow& on_row);

}  // namespace tunefork
