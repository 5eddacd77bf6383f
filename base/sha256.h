// SHA-256 in hex, which Python's standard library can check on another machine.
#pragma once

#include <cstdint>
#include <limits>

#include "base/files.h"

namespace tunefork {

std::string sha256(std::string_view bytes);

// Of the file's first `most` bytes. Throws BadInput if it cannot be read.
std::string file_sha256(const fs::path& path,
                        std::uintmax_t most = std::numeric_limits<std::uintmax_t>::max());

}  // namespace tunefork
