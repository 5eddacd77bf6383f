// A requirements file as people write it, made into one that uv reads from anywhere. uv does the parsing.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/files.h"

namespace tunefork {

// One line of a requirements file, without comments, includes or relative paths, and where its user wrote it.
struct Line {
  std::string text;
  fs::path file;      // empty for pins that were given as such
  std::string where;  // follows the file's name: ":12", ", extra train"
};
using Lines = std::vector<Line>;

// What a file of any form asks for.
struct Requirements {
  Lines wanted;
  Lines constraints;   // limit a package if something needs it
  Lines overrides;     // replace all that is said of a package elsewhere
  std::string python;  // a range, for admits_python
  std::string choice;  // a sentence on the extras and groups that were read and left; empty if it has none
  bool leaves_pins = false;  // tunefork left out an extra or a group that has pins
  std::vector<std::string> notes;
};

// `text` is that of `file`, or a part of it. Relative paths start at the file's folder if they exist there,
// and otherwise at the working folder. Throws BadInput for an include that is missing or includes itself.
Requirements flattened(const std::string& text, const fs::path& file);

// The packages that are pinned to a build of torch's own index, such as torch==2.5.1+cu126: their versions
// with the suffix.
std::map<std::string, std::string> device_builds(const std::string& text);

// Whether a requires-python such as ">=3.10, <3.13" admits some release of `minor`, such as "3.12".
// Alternatives may be joined by "||".
bool admits_python(const std::string& range, const std::string& minor);

// The package that a pin is about, normalised as the package index does. Empty for a path or an option.
std::string package_of(const std::string& pin);

// The versions that a requirement allows: ">=4.46,<5" or "@URL". Empty if it allows any.
std::string versions_in(const std::string& requirement);
// What follows its semicolon.
std::string marker_in(const std::string& requirement);

std::string file_url(const fs::path& path);
// What follows "file://" in a URL, decoded.
fs::path path_of_url(const std::string& encoded);

}  // namespace tunefork
