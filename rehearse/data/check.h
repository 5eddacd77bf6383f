// Looks through the user's rows for what would crash or corrupt training.
#pragma once

#include "records/results.h"
#include "rehearse/data/helper.h"
#include "rehearse/twin/plan.h"

namespace tunefork {

struct DataRules {
  fs::path tokenizer;  // its folder
  std::string text_field;
  std::size_t max_length = 0;  // 0 truncates nothing
  bool masks_prompt = true;
  bool resizes_table = false;  // to the tokenizer's size
  std::int64_t classes = 0;    // 0 if unknown
};

struct DataReport {
  DataFacts facts;
  std::vector<CaseResult> cases;  // one for each kind of finding
  std::vector<std::string> remarks;
  std::string problem;  // why the texts could not be tokenized; the other checks still ran
};

// Memory does not grow with the file. Throws BadInput for a file that cannot be read or has no rows.
DataReport check_data(const fs::path& file, const UserModel& model, const DataRules& rules, Helper& helper,
                      const Progress& progress);

}  // namespace tunefork
