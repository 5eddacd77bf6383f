// The order of releases.
#pragma once

#include <string>

namespace tunefork {

// Orders versions such as 4.9.2, 4.46.0rc1, 4.46 and 4.46.0.post1.
bool is_older(const std::string& version, const std::string& other);

}  // namespace tunefork
