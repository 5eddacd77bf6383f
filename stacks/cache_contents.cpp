#include "stacks/cache_contents.h"

#include <fmt/ranges.h>
#include <sys/stat.h>

#include <algorithm>
#include <set>

#include "base/places.h"
#include "base/process.h"

namespace tunefork {
namespace {

struct Place {
  const char* path;
  const char* holds;
  bool by_entry;  // a folder of folders, each with its lock
};

// Nothing else is ever listed or removed, in case TUNEFORK_CACHE names a folder that has other uses.
constexpr std::array places{Place{"tools", "the launcher's tools", true},
                            Place{"stacks", "a stack", true},
                            Place{"virtual", "virtual GPUs", true},
                            Place{"pyarrow", "pyarrow, for rehearse", true},
                            Place{"jobs", "the files of jobs", true},
                            Place{"conda", "downloads", false},
                            Place{"uv", "downloads", false},
                            Place{"baselines", "results for gate", false},
                            Place{"bytecode", "compiled Python", false},
                            Place{"triton", "compiled kernels", false},
                            Place{"ccache", "compiled C++", false}};

class Survey {
 public:
  void add(const fs::path& folder, const Place& place) {
    CacheEntry& entry = entries.emplace_back(folder, place.holds, bytes_in(folder));
    std::error_code error;
    auto used = fs::last_write_time(lock_of(folder), error);
    if (error) used = fs::last_write_time(folder, error);
    entry.unused = std::chrono::floor<std::chrono::days>(fs::file_time_type::clock::now() - used);
    // This very program may be running on them.
    entry.prunable = place.path != std::string_view("tools");
    if (place.path != std::string_view("stacks")) return;
    const fs::path key = folder / ".complete";
    std::vector<std::string> pins = words(fs::exists(key) ? read_file(key) : "");
    std::erase_if(pins, [](const std::string& pin) {
      return !pin.starts_with("torch==") && !pin.starts_with("transformers==");
    });
    entry.holds = fs::exists(key)
                      ? fmt::format("a stack {}", fmt::join(std::set(pins.begin(), pins.end()), " "))
                      : "an unfinished stack";
  }

  std::vector<CacheEntry> entries;

 private:
  std::uintmax_t bytes_in(const fs::path& folder) {
    std::uintmax_t bytes = 0;
    std::error_code error;  // other runs may be changing it
    for (fs::recursive_directory_iterator file(folder, error), end; !error && file != end;
         file.increment(error)) {
      struct stat facts{};
      if (lstat(file->path().c_str(), &facts) == 0 &&
          (facts.st_nlink == 1 || seen_.insert(facts.st_ino).second))
        bytes += facts.st_blocks * S_BLKSIZE;
    }
    return bytes;
  }

  std::set<ino_t> seen_;
};

bool has_unfinished(const fs::path& parent) {
  std::error_code ignored;
  return std::ranges::any_of(fs::directory_iterator(parent, ignored), [](const fs::directory_entry& entry) {
    return entry.is_directory() && !fs::exists(entry.path() / ".complete");
  });
}

// Then a conda/ or a triton/ in it may be its user's own. ci/gate-change makes trees/, and jobs home/.
bool has_other_uses(const fs::path& cache) {
  return std::ranges::any_of(fs::directory_iterator(cache), [](const fs::path& entry) {
    return entry.stem() != "trees" && entry.stem() != "home" &&
           std::ranges::none_of(places, [&](const Place& place) { return entry.stem() == place.path; });
  });
}

}  // namespace

std::vector<CacheEntry> cache_contents() {
  Survey survey;
  for (const Place& place : places) {
    const fs::path folder = cache_folder() / place.path;
    if (!fs::is_directory(folder)) continue;
    if (!place.by_entry) {
      survey.add(folder, place);
      continue;
    }
    for (const fs::path& entry : std::set<fs::path>(fs::directory_iterator(folder), {})) {
      if (fs::is_directory(entry) && fs::exists(lock_of(entry))) survey.add(entry, place);
    }
  }
  return survey.entries;
}

bool prune(const CacheEntry& entry) {
  // The shared folders have no lock of their own, and any run that installs or trains may be using them.
  const bool shared = entry.path.parent_path() == (cache_folder() / "").parent_path();
  if (shared && (has_unfinished(cache_folder() / "stacks") || has_unfinished(cache_folder() / "jobs") ||
                 has_other_uses(cache_folder())))
    return false;
  return entry.prunable && remove_unless_in_use(entry.path);
}

}  // namespace tunefork
