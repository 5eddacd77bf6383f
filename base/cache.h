// Folders in the cache that are made once, whole, however many runs ask for them.
#pragma once

#include <functional>
#include <string>

#include "base/files.h"

namespace tunefork {

// Tells the user what is taking time.
using Progress = std::function<void(const std::string&)>;

// The folder under `kind` for `key`, which `make` creates in place unless an earlier call completed it.
// Runs that ask at once take turns. A folder whose making threw or was cut off is never returned. It stays in
// use until this process ends.
fs::path cached_folder(const std::string& kind, const std::string& key,
                       const std::function<void(const fs::path&)>& make);

// This process's folder for the files of jobs, which every node can reach. It goes when the process ends, or
// if that is killed, when the next one asks for its own.
fs::path jobs_folder();

// Removes a folder of the cache unless some process has it in use. Returns whether it did.
bool remove_unless_in_use(const fs::path& folder);

// Beside each of those folders. Its time is that of the folder's last use.
fs::path lock_of(const fs::path& folder);

// Twelve hex digits that change with the file, or with any Python or C++ file in the folder.
std::string digest_of(const fs::path& path);

}  // namespace tunefork
