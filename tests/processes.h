// Finds the processes that a test started, by a variable that they all inherit.
#pragma once

#include <fstream>
#include <thread>

#include "base/process.h"

namespace tunefork {

inline constexpr const char* mark_variable = "TUNEFORK_TEST_MARK";

// By id, with their names.
inline std::map<pid_t, std::string> processes_marked(const std::string& mark) {
  std::map<pid_t, std::string> found;
  for (const fs::path& folder : fs::directory_iterator("/proc")) {
    const pid_t id = static_cast<pid_t>(std::strtol(folder.filename().c_str(), nullptr, 10));
    std::ifstream environment(folder / "environ");
    for (std::string entry; id > 0 && std::getline(environment, entry, '\0');) {
      if (entry == mark_variable + ("=" + mark)) std::ifstream(folder / "comm") >> found[id];
    }
  }
  return found;
}

template <class Condition>
bool eventually(const Condition& holds, std::chrono::seconds patience = std::chrono::seconds(300)) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (!holds()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  return true;
}

// Those that do not end by themselves.
inline std::map<pid_t, std::string> left_behind(const std::string& mark) {
  eventually([&] { return processes_marked(mark).empty(); }, std::chrono::seconds(20));
  return processes_marked(mark);
}

}  // namespace tunefork
