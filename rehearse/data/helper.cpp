#include "rehearse/data/helper.h"

#include <fmt/format.h>
#include <sys/socket.h>

#include <array>
#include <cstring>

#include "base/errors.h"
#include "base/places.h"
#include "stacks/installers.h"
#include "stacks/provision.h"

namespace tunefork {
namespace {

fs::path cached_package(const std::string& package, const Stack& stack, const Progress& progress) {
  return cached_folder(package, stack.packages.at("python"), [&](const fs::path& folder) {
    progress(fmt::format("Installing {} into the cache", package));
    const Finished installed = run_uv({"install", "--python", stack.python, "--target", folder, package});
    if (installed.status != 0)
      throw CannotJudge(fmt::format("the stack lacks {}, and it does not install: {}", package,
                                    last_lines(installed.output, 6)));
  });
}

}  // namespace

Helper::Helper(const Stack& stack, const Progress& progress, const std::string& package,
               const Environment& more) {
  Environment environment =
      stack.provisioned ? without_user_packages() : Environment{{"PYTHONPATH", variable("PYTHONPATH")}};
  environment.insert({{"CUDA_VISIBLE_DEVICES", ""},
                      {"HF_HUB_DISABLE_PROGRESS_BARS", "1"},
                      {"HF_HUB_DISABLE_TELEMETRY", "1"}});
  environment.insert(more.begin(), more.end());
  // Or a wheel that is imported before conda's torch would load the system's older libstdc++.
  const std::string libraries = variable("LD_LIBRARY_PATH");
  environment["LD_LIBRARY_PATH"] =
      libraries + (libraries.empty() ? "" : ":") + (stack.base_prefix / "lib").string();
  if (!package.empty() && !stack.packages.contains(package)) {
    std::string& path = environment["PYTHONPATH"];
    path += (path.empty() ? "" : ":") + cached_package(package, stack, progress).string();
  }
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw CannotJudge(std::strerror(errno));
  socket_ = Descriptor(ends[0]);
  const Descriptor theirs(ends[1]);
  process_ = std::make_unique<Process>(
      Command{{stack.python, "-B", resource("rehearse/data/helper.py")}, environment, theirs.get()});
}

nlohmann::json Helper::call(const nlohmann::json& call) {
  const auto lost = [&] {
    process_->await(std::chrono::seconds(5));  // it closes the socket before it prints why
    return CannotJudge("the stack's Python ended: " + last_lines(process_->output(), 6));
  };
  const std::string request = call.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) + "\n";
  for (std::size_t sent = 0; sent < request.size();) {
    const ssize_t count = send(socket_.get(), request.data() + sent, request.size() - sent, MSG_NOSIGNAL);
    if (count <= 0) throw lost();
    sent += count;
  }
  std::string line;
  std::array<char, 1 << 16> chunk{};
  while (!line.ends_with('\n')) {
    const ssize_t count = read(socket_.get(), chunk.data(), chunk.size());
    if (count <= 0) throw lost();
    line.append(chunk.data(), count);
  }
  nlohmann::json answer = nlohmann::json::parse(line);
  if (answer.contains("error")) throw CannotJudge(answer["error"].get<std::string>());
  return std::move(answer["value"]);
}

}  // namespace tunefork
