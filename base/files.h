// Whole files in and out.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace tunefork {

namespace fs = std::filesystem;

// Throws BadInput if the file cannot be read.
std::string read_file(const fs::path& path);

// As read_file, for what a person wrote: UTF-16 and a byte-order mark become plain UTF-8, and CRLF becomes
// LF.
std::string read_text(const fs::path& path);

// Throws BadInput, naming `path`, if the bytes are not UTF-16.
std::string from_utf16(const std::string& bytes, bool big_endian, const fs::path& path);

// Replaces the file in one step, so that no reader sees half of it. Throws CannotJudge on failure.
void write_file(const fs::path& path, std::string_view contents);

// Writes all the bytes at that offset of an open file. False, with errno set, if it cannot.
bool write_at(int descriptor, std::size_t offset, std::string_view bytes);

}  // namespace tunefork
