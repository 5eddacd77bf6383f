// Folders in the cache that are made once, whole, however many runs ask for them.
#pragma once

#include <functional>
#include <string>

#include "records/files.h"

namespace tunefork {

// Tells the user what is taking time.
using Progress = std::function<void(const std::string&)>;

// The folder under `kind` for `key`, which `make` creates in place unless an earlier call completed it.
// Runs that ask at once take turns. A folder whose making threw or was cut off is never returned.
fs::path cached_folder(const std::string& kind, const std::string& key,
                       const std::function<void(const fs::path&)>& make);

// Twelve hex digits that change with the file, or with any Python or C++ file in the folder.
std::string digest_of(const fs::path& path);

}  // namespace tunefork
