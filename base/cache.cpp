#include "base/cache.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cstring>
#include <map>
#include <mutex>
#include <random>
#include <set>
#include <thread>

#include "base/errors.h"
#include "base/interruption.h"
#include "base/places.h"
#include "base/random.h"
#include "base/standalone/channel.h"

namespace tunefork {
namespace {

// Users of a folder share its lock, and whoever makes or removes it has the lock alone.
Descriptor open_lock(const fs::path& folder) {
  std::error_code ignored;
  fs::create_directories(folder.parent_path(), ignored);
  return Descriptor(open(lock_of(folder).c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
}

// On a file system that has no locks, each run is on its own.
bool try_lock(const Descriptor& lock, int kind) {
  return flock(lock.get(), kind | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

void keep_in_use(const fs::path& folder, Descriptor lock) {
  static std::mutex mutex;
  static std::map<fs::path, Descriptor> locks;
  futimens(lock.get(), nullptr);
  const std::scoped_lock guard(mutex);
  locks[folder] = std::move(lock);
}

class JobsFolder {
 public:
  JobsFolder() {
    const fs::path all = work_folder() / "jobs";
    std::error_code ignored;
    for (const fs::directory_entry& entry : fs::directory_iterator(all, ignored)) {
      // One without a lock is somebody else's.
      const bool is_ours = entry.is_directory(ignored) && fs::exists(lock_of(entry), ignored);
      if (is_ours && remove_unless_in_use(entry)) fs::remove(lock_of(entry), ignored);
    }
    // The lock comes before the folder, so no other run finds the folder unlocked.
    path = all / fmt::format("{:08x}-{}", std::random_device()(), getpid());
    lock_ = open_lock(path);
    if (lock_.get() < 0 || !try_lock(lock_, LOCK_SH) || mkdir(path.c_str(), S_IRWXU) != 0)
      throw CannotJudge(fmt::format("cannot make a folder in {}: {}", all.string(), std::strerror(errno)));
  }

  ~JobsFolder() {
    std::error_code ignored;
    fs::remove_all(path, ignored);
    fs::remove(lock_of(path), ignored);
  }

  fs::path path;

 private:
  Descriptor lock_;
};

}  // namespace

fs::path lock_of(const fs::path& folder) { return folder.string() + ".lock"; }

fs::path cached_folder(const std::string& kind, const std::string& key,
                       const std::function<void(const fs::path&)>& make) {
  fs::path folder = cache_folder() / kind / fmt::format("{:016x}", stable_hash(key));
  const fs::path marker = folder / ".complete";
  std::error_code ignored;
  Descriptor lock = open_lock(folder);
  if (lock.get() < 0) {
    const std::string reason = std::strerror(errno);
    if (fs::exists(marker, ignored)) return folder;
    throw CannotJudge(fmt::format("cannot write to the cache {}: {}; set TUNEFORK_CACHE to another folder",
                                  cache_folder().string(), reason));
  }
  while (!try_lock(lock, LOCK_SH) || !fs::exists(marker)) {
    if (!try_lock(lock, LOCK_EX)) {
      flock(lock.get(), LOCK_UN);
      stop_if_interrupted();
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
    } else if (!fs::exists(marker)) {
      try {
        fs::remove_all(folder);
        make(folder);
        write_file(marker, key);
      } catch (...) {
        fs::remove_all(folder, ignored);
        throw;
      }
    }
  }
  keep_in_use(folder, std::move(lock));
  return folder;
}

fs::path jobs_folder() {
  static const JobsFolder own;
  return own.path;
}

bool remove_unless_in_use(const fs::path& folder) {
  const Descriptor lock = open_lock(folder);
  if (flock(lock.get(), LOCK_EX | LOCK_NB) != 0) return false;
  std::error_code error;
  fs::remove(folder / ".complete", error);  // first, in case the rest is cut off
  fs::remove_all(folder, error);
  return !error;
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
