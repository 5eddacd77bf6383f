#include "base/places.h"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>

#include "base/errors.h"

namespace tunefork {
namespace {

bool is_writable_folder(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  return !error && access(folder.c_str(), W_OK | X_OK) == 0;
}

// Code is loaded from the cache, so it must not be one that another user has prepared.
fs::path temporary_cache() {
  fs::path folder = fs::temp_directory_path() / fmt::format("tunefork-user-{}", geteuid());
  mkdir(folder.c_str(), S_IRWXU);
  struct stat facts{};
  if (lstat(folder.c_str(), &facts) != 0 || !S_ISDIR(facts.st_mode) || facts.st_uid != geteuid()) {
    throw CannotJudge(
        fmt::format("cannot have {} for a cache; set TUNEFORK_CACHE to a writable folder", folder.string()));
  }
  return folder;
}

}  // namespace

fs::path own_program(const std::string& name) {
  return fs::read_symlink("/proc/self/exe").parent_path() / name;
}

fs::path resource(const fs::path& relative) {
  return fs::weakly_canonical(own_program("..") / "share/tunefork" / relative);
}

fs::path cache_folder() {
  if (!variable("TUNEFORK_CACHE").empty()) return fs::absolute(variable("TUNEFORK_CACHE"));
  if (!variable("XDG_CACHE_HOME").empty()) return fs::absolute(variable("XDG_CACHE_HOME")) / "tunefork";
  const fs::path at_home = fs::path(variable("HOME")) / ".cache/tunefork";
  const bool usable =
      at_home.is_absolute() && (access(at_home.c_str(), R_OK | X_OK) == 0 || is_writable_folder(at_home));
  return usable ? at_home : temporary_cache();
}

fs::path work_folder() { return is_writable_folder(cache_folder()) ? cache_folder() : temporary_cache(); }

std::string variable(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  return value == nullptr ? "" : value;
}

ScratchFolder::ScratchFolder(const fs::path& parent) {
  std::error_code ignored;
  fs::create_directories(parent, ignored);
  std::string pattern = parent / "tunefork-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) {
    throw CannotJudge(fmt::format("cannot make a folder in {}: {}", parent.string(), std::strerror(errno)));
  }
  path_ = pattern;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace tunefork
