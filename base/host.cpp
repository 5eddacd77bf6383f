#include "base/host.h"

#include <fmt/format.h>
#include <re2/re2.h>
#include <sched.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <optional>
#include <vector>

namespace tunefork {
namespace {

// Nothing for "max", or if there is no such file.
std::optional<double> number_in(const fs::path& file) {
  double number = 0;
  return std::ifstream(file) >> number ? std::optional(number) : std::nullopt;
}

std::optional<double> number_after(const std::string& key, const fs::path& file) {
  std::ifstream stream(file);
  for (std::string word; stream >> word;) {
    if (double number = 0; word == key && stream >> number) return number;
  }
  return std::nullopt;
}

// `controller` is empty for cgroup v2, which has one hierarchy for all.
fs::path own_cgroup(const fs::path& root, const std::string& controller) {
  const RE2 entry(controller.empty() ? "0::(.*)"
                                     : fmt::format(R"(\d+:(?:\w+,)*{}(?:,\w+)*:(.*))", controller));
  std::ifstream lines(root / "proc/self/cgroup");
  for (std::string line, path; std::getline(lines, line);) {
    if (RE2::FullMatch(line, entry, &path)) return path;
  }
  return "/";
}

// The folders of this process's cgroup and of those above it, as far as they are mounted.
std::vector<fs::path> cgroup_folders(const fs::path& root, const std::string& controller) {
  const RE2 mount(fmt::format(R"((?:\S+ ){{3}}(\S+) /(\S*) .* - cgroup(?:(2) .*| \S+ (?:\S+,)?{}(?:,\S+)?))",
                              controller));
  std::vector<fs::path> folders;
  std::ifstream lines(root / "proc/self/mountinfo");
  for (std::string line, top, place, version; std::getline(lines, line);) {
    if (!RE2::FullMatch(line, mount, &top, &place, &version)) continue;
    folders.push_back(root / place);
    // A container mounts only its own part of the hierarchy.
    for (const fs::path& part : own_cgroup(root, version.empty() ? controller : "").lexically_relative(top)) {
      if (part == "." || part == "..") break;
      folders.push_back(folders.back() / part);
    }
  }
  return folders;
}

// The kernel drops cached files before it enforces a limit.
double memory_in_use(const fs::path& cgroup) {
  const std::optional<double> current = number_in(cgroup / "memory.current");
  double bytes = current ? *current : number_in(cgroup / "memory.usage_in_bytes").value_or(0);
  for (const std::string cached : {"active_file", "inactive_file"})
    bytes -= number_after(current ? cached : "total_" + cached, cgroup / "memory.stat").value_or(0);
  return std::max(bytes, 0.0);
}

}  // namespace

int cores(const fs::path& root) {
  cpu_set_t allowed;
  double count = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
  for (const fs::path& cgroup : cgroup_folders(root, "cpu")) {
    double quota = 0;
    double period = 0;
    if (!(std::ifstream(cgroup / "cpu.max") >> quota >> period)) {
      quota = number_in(cgroup / "cpu.cfs_quota_us").value_or(0);
      period = number_in(cgroup / "cpu.cfs_period_us").value_or(0);
    }
    if (quota > 0 && period > 0) count = std::min(count, std::ceil(quota / period));
  }
  return static_cast<int>(count);
}

double available_memory(const fs::path& root) {
  double bytes = 1024 * number_after("MemAvailable:", root / "proc/meminfo").value_or(0);
  for (const fs::path& cgroup : cgroup_folders(root, "memory")) {
    // The last also holds the limits of cgroups above the mounted ones.
    for (const std::optional<double>& limit :
         {number_in(cgroup / "memory.max"), number_in(cgroup / "memory.high"),
          number_in(cgroup / "memory.limit_in_bytes"),
          number_after("hierarchical_memory_limit", cgroup / "memory.stat")}) {
      if (limit) bytes = std::min(bytes, *limit - memory_in_use(cgroup));
    }
  }
  return std::max(bytes, 0.0);
}

}  // namespace tunefork
