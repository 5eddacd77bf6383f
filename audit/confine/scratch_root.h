// A view of the whole file system in which every write goes to a scratch layer.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace tunefork::confine {

// Makes that view the root of this process, which must be the first of a new PID namespace and be allowed to
// mount. The layers go under `scratch`. Only `writable` folders and devices are the real ones. What no layer
// can cover is read-only. Throws std::system_error.
void enter_scratch_root(const std::filesystem::path& scratch,
                        const std::vector<std::filesystem::path>& writable);

// Throws std::system_error, which says `what` failed, if a system call returned that result.
void require(long result, const std::string& what);

}  // namespace tunefork::confine
