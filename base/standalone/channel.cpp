#include "base/standalone/channel.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <cerrno>
#include <cstdint>
#include <cstring>

namespace tunefork {
namespace {

using Length = std::uint64_t;

void append_field(std::string& bytes, std::string_view field) {
  const Length length = field.size();
  bytes.append(reinterpret_cast<const char*>(&length), sizeof length).append(field);
}

bool receive_all(int socket, void* start, std::size_t size) {
  for (auto* next = static_cast<char*>(start); size > 0;) {
    const ssize_t count = read(socket, next, size);
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) return false;
    next += count;
    size -= count;
  }
  return true;
}

Descriptor unix_socket(const std::string& path, int (*attach)(int, const sockaddr*, socklen_t)) {
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.size() >= sizeof address.sun_path) {
    errno = ENAMETOOLONG;
    return Descriptor();
  }
  path.copy(address.sun_path, path.size());
  Descriptor end(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const bool attached = attach(end.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) == 0;
  return attached ? std::move(end) : Descriptor();
}

}  // namespace

std::string encode(const Message& message) {
  std::string bytes;
  for (const std::string& field : message) append_field(bytes, field);
  return bytes;
}

Message decode(std::string_view bytes) {
  Message message;
  for (Length length = 0; bytes.size() >= sizeof length;) {
    std::memcpy(&length, bytes.data(), sizeof length);
    message.emplace_back(bytes.substr(sizeof length, length));
    bytes.remove_prefix(sizeof length + message.back().size());
  }
  return message;
}

bool send_message(int socket, const Message& message) {
  std::string bytes;
  append_field(bytes, encode(message));
  for (std::string_view rest = bytes; !rest.empty();) {
    const ssize_t count = send(socket, rest.data(), rest.size(), MSG_NOSIGNAL);
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) return false;
    rest.remove_prefix(count);
  }
  return true;
}

std::optional<Message> receive_message(int socket) {
  Length length = 0;
  if (!receive_all(socket, &length, sizeof length)) return std::nullopt;
  std::string bytes(length, '\0');
  if (!receive_all(socket, bytes.data(), length)) return std::nullopt;
  return decode(bytes);
}

bool readable(int descriptor, int milliseconds) {
  pollfd request{.fd = descriptor, .events = POLLIN};
  return poll(&request, 1, milliseconds) > 0;
}

Descriptor listen_at(const std::string& path) {
  Descriptor end = unix_socket(path, bind);
  return end.get() >= 0 && listen(end.get(), 1) == 0 ? std::move(end) : Descriptor();
}

Descriptor connect_to(const std::string& path) { return unix_socket(path, connect); }

}  // namespace tunefork
