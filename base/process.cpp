#include "base/process.h"

#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <iterator>
#include <reproc++/reproc.hpp>
#include <sstream>

#include "base/errors.h"
#include "base/interruption.h"
#include "base/places.h"

namespace tunefork {
namespace {

using namespace std::chrono_literals;

// reproc closes every possible descriptor in the child, and refuses to where a container allows a billion.
void limit_descriptors() {
  constexpr rlim_t most = 1 << 16;
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur <= most) return;
  limit.rlim_cur = most;
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace

Environment own_environment() {
  Environment environment;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string text = *entry;
    const auto equals = text.find('=');
    environment.try_emplace(text.substr(0, equals), text.substr(equals + 1));
  }
  return environment;
}

Process::Process(const Command& command)
    : output_(memfd_create("output", MFD_CLOEXEC)), process_(std::make_unique<reproc::process>()) {
  limit_descriptors();
  Environment environment = command.environment;
  environment.merge(own_environment());
  reproc::options options;
  options.env.behavior = reproc::env::empty;
  options.env.extra = environment;
  options.redirect.in.type = command.input < 0 ? reproc::redirect::discard : reproc::redirect::handle_;
  options.redirect.in.handle = std::max(command.input, 0);
  options.redirect.out.handle = output_;
  options.redirect.err.handle = output_;
  options.stop = {{reproc::stop::terminate, 2s}, {reproc::stop::kill, 5s}};
  if (const std::error_code error = process_->start(command.arguments, options)) {
    close(output_);
    throw CannotJudge(fmt::format("cannot start {}: {}", command.arguments.front(), error.message()));
  }
  ward_.emplace(process_->pid().first);
}

Process::~Process() { close(output_); }

std::optional<int> Process::wait(std::chrono::milliseconds patience) {
  const auto [status, error] = process_->wait(patience);
  if (error) return std::nullopt;
  ward_.reset();
  return status;
}

std::optional<int> Process::await(std::chrono::seconds patience) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  for (;;) {
    const std::optional<int> status = wait(100ms);
    stop_if_interrupted();
    if (status || std::chrono::steady_clock::now() > deadline) return status;
  }
}

std::string Process::output() const { return read_file(fmt::format("/proc/self/fd/{}", output_)); }

Finished run_program(const Command& command) {
  Process process(command);
  std::optional<int> status;
  while (!status) status = process.await(1h);
  return {*status, process.output()};
}

std::optional<fs::path> find_on_path(const std::string& program) {
  std::istringstream folders(variable("PATH"));
  for (std::string folder; std::getline(folders, folder, ':');) {
    fs::path candidate = fs::path(folder) / program;
    if (access(candidate.c_str(), X_OK) == 0 && !fs::is_directory(candidate)) return candidate;
  }
  return std::nullopt;
}

std::optional<fs::path> find_tool(const std::string& name, const fs::path& built_with) {
  for (const fs::path& candidate : {own_program("../libexec/tunefork") / name, built_with}) {
    if (access(candidate.c_str(), X_OK) == 0) return candidate.lexically_normal();
  }
  return find_on_path(name);
}

std::vector<std::string> words(const std::string& text) {
  std::istringstream stream(text);
  return {std::istream_iterator<std::string>(stream), {}};
}

std::string last_lines(const std::string& text, int count) {
  const std::size_t end = text.find_last_not_of(" \n") + 1;
  std::size_t start = end;
  while (start > 0 && (text[start - 1] != '\n' || --count > 0)) --start;
  return text.substr(start, end - start);
}

std::string why_ranks_did_not_start(const std::string& output) {
  // Open MPI frames its messages in dashes.
  const std::string said = last_lines(output.substr(0, output.find_last_not_of("-. \n") + 1), 10);
  if (said.empty()) return "the ranks did not start, and their launcher said nothing";
  return said + "\nthe ranks did not start: " + last_lines(said, 1);
}

}  // namespace tunefork
