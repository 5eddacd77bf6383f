// What a shell offers when Tab is pressed. The scripts in cli/completion/ ask for it.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

namespace tunefork {

// For each verb, its flags.
using Grammar = std::map<std::string, std::vector<std::string>>;

// The words that could stand for the last of those `typed` after the program's name. A case's id is offered a
// segment at a time.
std::set<std::string> completions(const Grammar& grammar, const std::vector<std::string>& typed);

}  // namespace tunefork
