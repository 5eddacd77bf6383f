// Where tunefork finds its own parts, and where it keeps what it makes.
#pragma once

#include <string>

#include "base/files.h"

namespace tunefork {

// A program that is installed beside the running one.
fs::path own_program(const std::string& name);

// A file of the source tree that is needed at run time, such as "fixtures/stacks/default.yml".
fs::path resource(const fs::path& relative);

// $TUNEFORK_CACHE, or $XDG_CACHE_HOME/tunefork, or ~/.cache/tunefork. Without a home that could hold it, a
// folder of this user's among the temporary files.
fs::path cache_folder();

// For what a run writes and can do without afterwards: the cache, or if that is read-only, the temporary one.
fs::path work_folder();

// The value of an environment variable; empty if it is not set.
std::string variable(const std::string& name);

// A new folder under `parent`, removed with all that it holds when this goes.
class ScratchFolder {
 public:
  explicit ScratchFolder(const fs::path& parent = fs::temp_directory_path());
  ~ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  const fs::path& path() const { return path_; }

 private:
  fs::path path_;
};

}  // namespace tunefork
