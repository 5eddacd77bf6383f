// What `tunefork rehearse` is given. Empty and zero mean that it was not.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace tunefork {

struct RehearsalInput {
  std::vector<std::string> command;
  std::string config;
  std::string model;
  std::string data;
  std::int64_t rows = 0;
  int ranks = 0;
  std::string dataset;  // "map" or "iterable"
  std::vector<std::string> ignored;
};

}  // namespace tunefork
