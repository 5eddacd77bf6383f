#include "runners/cache.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>

#include <cstring>
#include <set>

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

std::string digest_of(const fs::path& path) {
  std::set<fs::path> files;
  if (fs::is_directory(path)) {
    for (const fs::directory_entry& entry :
         fs::recursive_directory_iterator(path, fs::directory_options::skip_permission_denied)) {
      const fs::path extension = entry.path().extension();
      if ((extension == ".py" || extension == ".cpp") && entry.is_regular_file()) files.insert(entry.path());
    }
  } else {
    files = {path};
  }
  std::string digests;
  for (const fs::path& file : files)
    digests += fmt::format("{} {}\n", file.lexically_relative(path).string(), stable_hash(read_file(file)));
  return fmt::format("{:016x}", stable_hash(digests)).substr(0, 12);
}

}  // namespace tunefork
