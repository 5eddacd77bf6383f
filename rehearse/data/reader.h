// The rows of any file or folder. All but JSON, CSV and text goes through the stack's `datasets`, which is
// kept off the network and writes only to a scratch folder.
#pragma once

#include <map>
#include <optional>

#include "base/places.h"
#include "rehearse/data/helper.h"
#include "rehearse/data/rows.h"

namespace tunefork {

// Rows that are numbered together: those of one file, or of the shards of a saved data set.
struct DataPart {
  std::string name;
  std::vector<fs::path> files;
};

using DataSplits = std::map<std::string, std::vector<DataPart>>;

// Its functions throw BadInput for what cannot be read, and CannotJudge if the stack lacks the means.
class DataReader {
 public:
  DataReader(const Stack& stack, Progress progress) : stack_(stack), progress_(std::move(progress)) {}

  // As load_from_disk or load_dataset divides the folder. `subset` may name a config of its README.md.
  DataSplits splits_of(const fs::path& folder, const std::string& subset);
  void read(const DataPart& part, const OnRow& on_row);

 private:
  nlohmann::json call(const nlohmann::json& request, const std::string& subject,
                      const std::string& package = "datasets");
  const fs::path& scratch();
  void read_table(const std::string& form, const DataPart& part, const OnRow& on_row);
  void read_unpacked(const DataPart& part, const OnRow& on_row);

  const Stack& stack_;
  Progress progress_;
  std::optional<ScratchFolder> scratch_;
  std::map<std::string, Helper> helpers_;  // by the package that each has; started when first needed
  int unpacking_ = 0;                      // how many archives deep
};

}  // namespace tunefork
