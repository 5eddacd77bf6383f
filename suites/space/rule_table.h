// The rules as they are written: in the ids of values, with spaces between those of which any will do.
#pragma once

#include <string>
#include <vector>

namespace tunefork::space {

struct WrittenRule {
  std::vector<std::string> when;
  std::string unless;
  std::string why;
};

// Settings that mean nothing together, that the libraries refuse by design, or that tunefork cannot judge.
std::vector<WrittenRule> exclusions();
// Sound jobs that the default stack is known not to get through. `why` is the cause's id.
std::vector<WrittenRule> known_crashes();

struct LeftOut {
  std::string ids;  // an axis's name stands for all its values
  std::string why;
};
const std::vector<LeftOut>& left_out();

inline constexpr const char* blunting = "precision";

}  // namespace tunefork::space
