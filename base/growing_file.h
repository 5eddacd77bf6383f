// A file whose middle grows between a fixed head and tail. A reader, or a SIGKILL, finds it whole at any
// moment, and an addition costs only its own length.
#pragma once

#include <string>

#include "base/files.h"

namespace tunefork {

class GrowingFile {
 public:
  // Replaces the file. Throws CannotJudge if it cannot.
  GrowingFile(fs::path path, const std::string& head, std::string tail);
  ~GrowingFile();
  GrowingFile(const GrowingFile&) = delete;
  GrowingFile& operator=(const GrowingFile&) = delete;

  // Throws CannotJudge if it cannot, and then the text comes with the next addition.
  void add(const std::string& text);

 private:
  // Text is added to a spare copy, which then changes places with the file.
  struct Copy {
    std::size_t size = 0;  // without the tail
    std::string lacks;
  };

  fs::path path_;
  fs::path spare_path_;
  std::string tail_;
  Copy shown_;
  Copy spare_;
};

}  // namespace tunefork
