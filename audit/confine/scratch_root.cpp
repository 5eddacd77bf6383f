#include "audit/confine/scratch_root.h"

#include <fcntl.h>
#include <mntent.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <fstream>
#include <set>

namespace tunefork::confine {
namespace {

namespace fs = std::filesystem;

std::set<fs::path> mount_points() {
  std::set<fs::path> points;
  FILE* table = setmntent("/proc/self/mounts", "r");
  require(table == nullptr ? -1 : 0, "reading the table of mounts");
  while (const mntent* entry = getmntent(table)) points.insert(entry->mnt_dir);
  endmntent(table);
  return points;
}

bool is_below(const fs::path& path, const fs::path& folder) {
  return path != folder &&
         std::mismatch(folder.begin(), folder.end(), path.begin(), path.end()).first == folder.end();
}

// A name for a folder that holds none of the commas and colons that mount options are split at.
class Opened {
 public:
  explicit Opened(const fs::path& folder) : descriptor_(open(folder.c_str(), O_PATH | O_CLOEXEC)) {}
  ~Opened() { close(descriptor_); }
  Opened(const Opened&) = delete;
  Opened& operator=(const Opened&) = delete;

  std::string name() const { return "/proc/self/fd/" + std::to_string(descriptor_); }

 private:
  int descriptor_;
};

class Builder {
 public:
  explicit Builder(const fs::path& scratch) : root_(scratch / "root"), layers_(scratch / "layers") {
    for (const fs::path& folder : {root_, layers_, scratch / "empty"}) fs::create_directory(folder);
    // A container's own root, or a network's file system, cannot hold a layer.
    if (!lay_over(scratch / "empty", root_)) {
      require(mount("tmpfs", layers_.c_str(), "tmpfs", 0, nullptr), "mounting a tmpfs");
      require(lay_over(scratch / "empty", root_) ? 0 : -1, "mounting an overlay");
    }
    umount(root_.c_str());
  }

  const fs::path& root() const { return root_; }
  fs::path inside(const fs::path& path) const { return root_ / path.relative_path(); }

  void cover(const fs::path& path) {
    if (path == "/proc")
      return require(mount("proc", inside(path).c_str(), "proc", 0, nullptr), "mounting /proc");
    if (path == "/sys" || path == "/dev") return share(path);
    std::error_code error;
    const std::vector<fs::path> below = mounts_below(path);
    if (fs::is_directory(path, error) && lay_over(path, inside(path))) {
      for (const fs::path& point : below) cover(point);
    } else if (below.empty()) {
      show_read_only(path);
    } else {
      cover_each_entry(path);  // without privileges, no overlay may hide a mount
    }
  }

  void share(const fs::path& path) const {
    require(mount(path.c_str(), inside(path).c_str(), nullptr, MS_BIND | MS_REC, nullptr),
            "mounting " + path.string());
  }

 private:
  // Those that lie in no other below it.
  std::vector<fs::path> mounts_below(const fs::path& folder) const {
    std::vector<fs::path> below;
    for (const fs::path& point : points_) {
      if (is_below(point, folder) && (below.empty() || !is_below(point, below.back())))
        below.push_back(point);
    }
    return below;
  }

  fs::path new_layer(const fs::path& like) {
    fs::path layer = layers_ / std::to_string(count_++);
    fs::create_directory(layer);
    std::error_code error;
    fs::permissions(layer, fs::status(like, error).permissions() | fs::perms::owner_all, error);
    return layer;
  }

  bool lay_over(const fs::path& folder, const fs::path& target) {
    const Opened lower(folder);
    const Opened upper(new_layer(folder));
    const Opened work(new_layer(folder));
    const std::string layers =
        "lowerdir=" + lower.name() + ",upperdir=" + upper.name() + ",workdir=" + work.name();
    // The first lets folders be renamed, and takes privileges.
    for (const char* options : {",redirect_dir=on", ",userxattr"}) {
      if (mount("overlay", target.c_str(), "overlay", 0, (layers + options).c_str()) == 0) return true;
    }
    return false;
  }

  void show_read_only(const fs::path& path) const {
    const fs::path target = inside(path);
    struct statvfs status{};
    if (statvfs(path.c_str(), &status) != 0 ||
        mount(path.c_str(), target.c_str(), nullptr, MS_BIND, nullptr) != 0)
      return;  // the program could not have read it either
    const unsigned long kept = status.f_flag & (MS_NOSUID | MS_NODEV | MS_NOEXEC);
    require(mount(nullptr, target.c_str(), nullptr, MS_REMOUNT | MS_BIND | MS_RDONLY | kept, nullptr),
            "making " + path.string() + " read-only");
  }

  void cover_each_entry(const fs::path& folder) {
    std::error_code error;
    if (mount(new_layer(folder).c_str(), inside(folder).c_str(), nullptr, MS_BIND, nullptr) != 0) return;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
      const fs::path target = inside(entry.path());
      if (entry.is_symlink(error)) {
        fs::copy_symlink(entry.path(), target, error);
      } else if (entry.is_directory(error) ? fs::create_directory(target, error)
                                           : std::ofstream(target).good()) {
        cover(entry.path());
      }
    }
  }

  std::set<fs::path> points_ = mount_points();  // before any is added
  fs::path root_;
  fs::path layers_;
  int count_ = 0;
};

}  // namespace

void require(long result, const std::string& what) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), what);
}

void enter_scratch_root(const fs::path& scratch, const std::vector<fs::path>& writable) {
  const fs::path here = fs::current_path();
  require(unshare(CLONE_NEWNS), "making a mount namespace");
  require(mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr), "making its mounts private");
  Builder builder(scratch);
  builder.cover("/");
  std::vector<fs::path> apart{"/dev/shm"};
  if (geteuid() != 0) {
    // A layer then cannot take a write below a folder of another user's, unless that is its top.
    apart.emplace_back("/var/tmp");
    for (fs::path folder = here; folder != "/"; folder = folder.parent_path())
      apart.insert(apart.begin() + 2, folder);
  }
  for (const fs::path& folder : apart) {
    if (std::error_code error; fs::is_directory(folder, error)) builder.cover(fs::canonical(folder));
  }
  for (const fs::path& folder : writable) builder.share(fs::canonical(folder));
  fs::current_path(builder.root());
  require(syscall(SYS_pivot_root, ".", "."), "changing the root");
  require(umount2(".", MNT_DETACH), "leaving the old root");
  fs::current_path(here);
}

}  // namespace tunefork::confine
