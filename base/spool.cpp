#include "base/spool.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cstring>

#include "base/errors.h"

namespace tunefork {

Spool::Spool(const fs::path& folder) {
  std::string name = folder / "tunefork-XXXXXX";
  descriptor_ = mkostemp(name.data(), O_CLOEXEC);
  if (descriptor_ < 0)
    throw CannotJudge(fmt::format("cannot make a file in {}: {}", folder.string(), std::strerror(errno)));
  unlink(name.c_str());
}

Spool::~Spool() { close(descriptor_); }

void Spool::append(std::string_view bytes) {
  if (!write_at(descriptor_, size_, bytes))
    throw CannotJudge(fmt::format("cannot store the job's trace: {}", std::strerror(errno)));
  size_ += bytes.size();
}

void Spool::read(std::size_t offset, std::size_t count, void* into) const {
  for (std::size_t done = 0; done < count;) {
    const ssize_t got =
        pread(descriptor_, static_cast<char*>(into) + done, count - done, static_cast<off_t>(offset + done));
    if (got <= 0)
      throw CannotJudge(fmt::format("cannot read the job's trace back: {}", std::strerror(errno)));
    done += got;
  }
}

Floats::Floats(std::vector<float> values) : held_(std::move(values)) {}

Floats::Floats(std::shared_ptr<const Spool> spool, std::size_t offset, std::size_t count)
    : spool_(std::move(spool)), offset_(offset), count_(count) {}

std::vector<float> Floats::read() const {
  if (!spool_) return held_;
  std::vector<float> values(count_);
  spool_->read(offset_, count_ * sizeof(float), values.data());
  return values;
}

}  // namespace tunefork
