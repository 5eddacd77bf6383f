#include "base/growing_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>

#include "base/errors.h"

namespace tunefork {

GrowingFile::GrowingFile(fs::path path, const std::string& head, std::string tail)
    : path_(std::move(path)),
      spare_path_(path_.parent_path() / ("." + path_.filename().string() + ".spare")),
      tail_(std::move(tail)),
      shown_{head.size()},
      spare_{0, head} {
  std::error_code ignored;
  fs::remove(spare_path_, ignored);
  write_file(path_, head + tail_);
}

GrowingFile::~GrowingFile() {
  std::error_code ignored;
  fs::remove(spare_path_, ignored);
}

void GrowingFile::add(const std::string& text) {
  shown_.lacks += text;
  spare_.lacks += text;
  const int spare = open(spare_path_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
  const bool written = spare >= 0 && write_at(spare, spare_.size, spare_.lacks + tail_);
  if (spare < 0 || close(spare) != 0 || !written)
    throw CannotJudge(fmt::format("cannot write {}: {}", path_.string(), std::strerror(errno)));
  spare_ = {spare_.size + spare_.lacks.size()};
  if (renameat2(AT_FDCWD, spare_path_.c_str(), AT_FDCWD, path_.c_str(), RENAME_EXCHANGE) == 0) {
    std::swap(shown_, spare_);
  } else {
    write_file(path_, read_file(spare_path_));  // NFS cannot exchange files
    shown_ = spare_;
  }
}

}  // namespace tunefork
