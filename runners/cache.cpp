#include "runners/cache.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>

#include <cstring>

#include "fixtures/random.h"
#include "records/errors.h"
#include "records/places.h"
#include "runners/worker/channel.h"

namespace tunefork {

fs::path cached_folder(const std::string& kind, const std::string& key,
                       const std::function<void(const fs::path&)>& make) {
  fs::path folder = cache_folder() / kind / fmt::format("{:016x}", stable_hash(key));
  const fs::path marker = folder / ".complete";
  std::error_code ignored;
  if (fs::exists(marker, ignored)) return folder;

  fs::create_directories(folder.parent_path(), ignored);
  const Descriptor lock(open((folder.string() + ".lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
  if (lock.get() < 0 || flock(lock.get(), LOCK_EX) != 0) {
    throw CannotJudge(fmt::format("cannot write to the cache {}: {}; set TUNEFORK_CACHE to another folder",
                                  cache_folder().string(), std::strerror(errno)));
  }
  if (fs::exists(marker)) return folder;
  fs::remove_all(folder);
  try {
    make(folder);
    write_file(marker, key);
  } catch (...) {
    fs::remove_all(folder, ignored);
    throw;
  }
  return folder;
}

}  // namespace tunefork
