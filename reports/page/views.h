// Results as the page's template and its script take them.
#pragma once

#include <nlohmann/json.hpp>

#include "records/results.h"

namespace tunefork {

// A short name for each stack: the version that tells them apart, if one does.
struct Labelling {
  std::string axis;  // "transformers ", if the labels are its versions
  std::vector<std::string> labels;
};
Labelling labels_of(const Results& results);

// The stacks' places in the results, by their releases of transformers and TRL. A gate's stay as they are.
std::vector<std::size_t> oldest_first(const Results& results);

// What page.html shows without a script: the conclusion, the causes, a gate's changes, and what is not
// covered.
nlohmann::json answer_of(const Results& results);

// What the script reads, by the id of the element that holds it: "index" for the matrix, and "texts" and
// "stack-N" for single cases, which it parses only when one is opened.
std::map<std::string, nlohmann::json> data_of(const Results& results);

}  // namespace tunefork
