#include "cli/report_lock.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "base/errors.h"

namespace tunefork {
namespace {

bool is_still_at(int descriptor, const fs::path& file) {
  struct stat opened{};
  struct stat named{};
  return fstat(descriptor, &opened) == 0 && stat(file.c_str(), &named) == 0 && opened.st_ino == named.st_ino;
}

}  // namespace

ReportLock::ReportLock(const fs::path& folder) : file_(folder / ".lock") {
  std::error_code ignored;
  fs::create_directories(folder, ignored);
  // If the file cannot be made, neither can the reports, and writing those says why.
  while ((descriptor_ = open(file_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666)) >= 0) {
    // Unlike flock's, this kind of lock does not pass to a child.
    const bool locked = lockf(descriptor_, F_TLOCK, 0) == 0;
    if (!locked && (errno == EACCES || errno == EAGAIN)) {
      close(descriptor_);
      throw BadInput(
          fmt::format("another tunefork is writing its reports to {}. Give this one its own --out, or wait "
                      "for that one to end",
                      folder.string()));
    }
    // On a file system that has no locks, each run is on its own. The last holder may have removed the file.
    if (!locked || is_still_at(descriptor_, file_)) return;
    close(descriptor_);
  }
}

ReportLock::~ReportLock() {
  if (descriptor_ < 0) return;
  if (is_still_at(descriptor_, file_)) unlink(file_.c_str());
  close(descriptor_);
}

}  // namespace tunefork
