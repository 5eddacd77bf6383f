// Fills templates, which are in inja's syntax.
#pragma once

#include <nlohmann/json.hpp>

#include "base/files.h"

namespace tunefork {

enum class Escaping { none, html };

// A line that holds only a {% statement %} leaves nothing behind. Includes start at the file's folder.
std::string render(const fs::path& file, const nlohmann::json& values, Escaping escaping);

}  // namespace tunefork
