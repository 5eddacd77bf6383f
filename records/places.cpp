#include "records/places.h"

#include <fmt/format.h>

#include <cstdlib>
#include <cstring>

#include "records/errors.h"

namespace tunefork {

fs::path own_program(const std::string& name) {
  return fs::read_symlink("/proc/self/exe").parent_path() / name;
}

fs::path resource(const fs::path& relative) {
  return fs::weakly_canonical(own_program("..") / "share/tunefork" / relative);
}

fs::path cache_folder() {
  if (!variable("TUNEFORK_CACHE").empty()) return fs::absolute(variable("TUNEFORK_CACHE"));
  if (!variable("XDG_CACHE_HOME").empty()) return fs::absolute(variable("XDG_CACHE_HOME")) / "tunefork";
  if (variable("HOME").empty())
    throw CannotJudge("there is no home folder for the cache; set TUNEFORK_CACHE");
  return fs::path(variable("HOME")) / ".cache/tunefork";
}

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
