// Messages between the runner, the ranks and their workers. Uses the standard library alone, because the
// worker may link nothing that a stack could also load.
#pragma once

#include <unistd.h>

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace tunefork {

// To a worker:
//   first {"set", name, value...} and {"set unless set", name, value...}, for its environment
//   {"run", job, "NAME=value"...}, {"stop"}
// From a worker:
//   {"ready", greeting, host, port, visible GPUs}, {"trace", its next bytes}, {"done", wait status, log}
// From its rank:
//   {"lost", the worker's output}
// Between the runner and rank 0, the number of the rank concerned comes first.
using Message = std::vector<std::string>;

std::string encode(const Message& message);
Message decode(std::string_view bytes);

// Both block until the whole message has passed, and tell when the other end has gone.
bool send_message(int socket, const Message& message);
std::optional<Message> receive_message(int socket);

// Whether reading would not block, after waiting at most this long.
bool readable(int descriptor, int milliseconds);

class Descriptor {
 public:
  explicit Descriptor(int value = -1) : value_(value) {}
  Descriptor(Descriptor&& other) noexcept : value_(std::exchange(other.value_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(value_, other.value_);
    return *this;
  }
  ~Descriptor() {
    if (value_ >= 0) close(value_);
  }

  int get() const { return value_; }

 private:
  int value_;
};

// The two ends of a Unix socket at `path`. A descriptor below 0 means failure, with errno set.
Descriptor listen_at(const std::string& path);
Descriptor connect_to(const std::string& path);

}  // namespace tunefork
