#include "base/files.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cstring>
#include <fstream>
#include <sstream>

#include "base/errors.h"

namespace tunefork {

std::string from_utf16(const std::string& bytes, bool big_endian, const fs::path& path) try {
  const int high = big_endian ? 0 : 1;
  std::u16string units;
  for (std::size_t i = 0; i < bytes.size(); i += 2) {
    units += static_cast<char16_t>((bytes.at(i + high) & 0xFF) << 8 | (bytes.at(i + 1 - high) & 0xFF));
  }
  return fs::path(units).string();  // the standard library's one conversion to UTF-8
} catch (const std::exception&) {
  throw BadInput(fmt::format("{} starts as UTF-16 but is not; save it as UTF-8", path.string()));
}

std::string read_file(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw BadInput(fmt::format("cannot read {}: {}", path.string(), std::strerror(errno)));
  if (fs::is_directory(path)) throw BadInput(fmt::format("cannot read {}: it is a folder", path.string()));
  std::ostringstream contents;
  contents << file.rdbuf();
  return std::move(contents).str();
}

std::string read_text(const fs::path& path) {
  std::string text = read_file(path);
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF"))
    text = from_utf16(text, text[0] == '\xFE', path);
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\r' && text[i + 1] != '\n') text[i] = '\n';
  }
  std::erase(text, '\r');
  return text;
}

void write_file(const fs::path& path, std::string_view contents) {
  const fs::path draft = fmt::format("{}.{}.part", path.string(), getpid());
  std::error_code error;
  fs::create_directories(path.parent_path(), error);
  std::ofstream file(draft, std::ios::binary);
  file << contents;
  file.close();
  error = file ? std::error_code() : std::error_code(errno, std::generic_category());
  if (!error) fs::rename(draft, path, error);
  if (error) {
    const std::string reason = error.message();
    fs::remove(draft, error);
    throw CannotJudge(fmt::format("cannot write {}: {}", path.string(), reason));
  }
}

bool write_at(int descriptor, std::size_t offset, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = pwrite(descriptor, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (count <= 0) return false;
    bytes.remove_prefix(count);
    offset += count;
  }
  return true;
}

}  // namespace tunefork
