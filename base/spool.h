// Bytes that wait on disk until they are asked for, so that a long job's Trace takes no more memory than a
// short one's.
#pragma once

#include <cstdio>
#include <memory>
#include <string_view>
#include <vector>

#include "base/files.h"

namespace tunefork {

// A file without a name, which nothing can leave behind. All members throw CannotJudge if the disk fails
// them.
class Spool {
 public:
  explicit Spool(const fs::path& folder = fs::temp_directory_path());
  ~Spool();
  Spool(const Spool&) = delete;
  Spool& operator=(const Spool&) = delete;

  void append(std::string_view bytes);
  // Any number of threads may read once the appending is over.
  void read(std::size_t offset, std::size_t count, void* into) const;
  std::size_t size() const { return size_; }

 private:
  int descriptor_;
  std::size_t size_ = 0;
};

// Float32 numbers that never change, in memory or in a spool.
class Floats {
 public:
  Floats(std::vector<float> values = {});
  Floats(std::shared_ptr<const Spool> spool, std::size_t offset, std::size_t count);

  std::vector<float> read() const;

 private:
  std::vector<float> held_;
  std::shared_ptr<const Spool> spool_;
  std::size_t offset_ = 0;
  std::size_t count_ = 0;
};

}  // namespace tunefork
