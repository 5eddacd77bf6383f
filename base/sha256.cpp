#include "base/sha256.h"

#include <fmt/ranges.h>
#include <openssl/evp.h>

#include <array>
#include <fstream>
#include <memory>

#include "base/errors.h"

namespace tunefork {
namespace {

class Sha256 {
 public:
  Sha256() {
    if (EVP_DigestInit_ex(state_.get(), EVP_sha256(), nullptr) != 1)
      throw CannotJudge("OpenSSL has no SHA-256");
  }

  void add(std::string_view bytes) { EVP_DigestUpdate(state_.get(), bytes.data(), bytes.size()); }

  std::string finish() {
    std::array<unsigned char, 32> digest{};
    EVP_DigestFinal_ex(state_.get(), digest.data(), nullptr);
    return fmt::format("{:02x}", fmt::join(digest, ""));
  }

 private:
  std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> state_{EVP_MD_CTX_new(), EVP_MD_CTX_free};
};

}  // namespace

std::string sha256(std::string_view bytes) {
  Sha256 digest;
  digest.add(bytes);
  return digest.finish();
}

std::string file_sha256(const fs::path& path, std::uintmax_t most) {
  std::error_code unreadable;
  std::ifstream file;
  if (fs::is_regular_file(path, unreadable)) file.open(path, std::ios::binary);
  if (!file.is_open()) throw BadInput(path.string() + " is missing, or no readable file");
  Sha256 digest;
  std::string piece(1 << 20, '\0');
  while (file.read(piece.data(), static_cast<std::streamsize>(std::min(most, piece.size()))).gcount() > 0) {
    digest.add(std::string_view(piece).substr(0, file.gcount()));
    most -= file.gcount();
  }
  return digest.finish();
}

}  // namespace tunefork
