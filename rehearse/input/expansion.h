// Expands a shell word without running anything.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace tunefork {

using Words = std::vector<std::string>;
// With a space between each two.
std::string joined(const Words& words);

// What cannot be known without running the script stays in a word as a mark that holds the reason, such as
// "$N is not set". It matters only if a setting that matters is read from it.
std::string unknown(const std::string& reason);
// The reason of the first mark in the text, if it has one.
std::optional<std::string> why_unknown(const std::string& text);
// The text for a reader, with "?" for each mark.
std::string shown(const std::string& text);

// A plain variable is a list of one. The positional parameters are the list "@".
using Variables = std::map<std::string, Words>;

// Where the word that starts at `start` ends. Throws BadInput for a quote or a bracket that is never closed.
std::size_t end_of_word(std::string_view text, std::size_t start);

// The fields that the word becomes; exactly one unless `split`. ${X:=1} assigns. A variable that `variables`
// lacks is looked up in the environment. Throws BadInput beyond the limits on nesting and size.
Words expand(std::string_view word, Variables& variables, bool split);

}  // namespace tunefork
