#include "runners/nccl/program.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <future>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <stdexcept>
#include <system_error>
#include <thread>

#include "runners/nccl/harness.h"
#include "runners/nccl/world.h"

namespace tunefork::collectives {
namespace {

using namespace std::chrono_literals;

struct Arguments {
  Collective collective;
  double timeout_seconds;  // for the whole run
  std::string out;
};

double parse_seconds(const std::string& text) {
  char* end = nullptr;
  const double seconds = std::strtod(text.c_str(), &end);
  if (*end != '\0' || !(seconds > 0)) {
    throw std::invalid_argument(fmt::format("time-out '{}' is not a positive number of seconds", text));
  }
  // Thirty years: much more would overflow the clock.
  return std::min(seconds, 1e9);
}

// CLI11 would take longer to compile than three flags justify.
Arguments parse_arguments(std::span<const char* const> words) {
  std::map<std::string, std::string> values{{"--collective", ""}, {"--timeout", ""}, {"--out", ""}};
  for (std::size_t at = 0; at < words.size(); at += 2) {
    const auto flag = values.find(words[at]);
    if (flag == values.end()) {
      throw std::invalid_argument(
          fmt::format("argument '{}' is not one of --collective, --timeout and --out", words[at]));
    }
    flag->second = at + 1 < words.size() ? words[at + 1] : "";
  }
  for (const auto& [flag, value] : values) {
    if (value.empty()) throw std::invalid_argument(fmt::format("{} needs a value", flag));
  }
  return {collective_named(values["--collective"]), parse_seconds(values["--timeout"]), values["--out"]};
}

void write_report(const Report& report, const std::string& path) {
  auto checks = nlohmann::json::array();
  for (const Check& check : report.checks) {
    checks.push_back({{"dtype", name_of(check.dtype)},
                      {"elements", check.elements},
                      {"bus_gbps", check.bus_gbps},
                      {"wrong", check.wrong},
                      {"problem", check.problem}});
  }
  const nlohmann::json json{{"transport", report.transport},
                            {"version", report.version},
                            {"ranks", report.ranks},
                            {"checks", checks}};
  std::ofstream file(path);
  file << json.dump(2) << '\n';
  file.close();
  if (!file) throw std::system_error(errno, std::generic_category(), "cannot write '" + path + "'");
}

constexpr int exit_error = 1;
constexpr int exit_timed_out = 124;

// Writes "rank 2: CAUSE" to stderr as one line. A negative rank is one that MPI has not yet numbered.
void print_failure(int rank, std::string_view cause) {
  std::string line = fmt::format("rank {}: {}", rank < 0 ? "unknown" : fmt::to_string(rank), cause);
  std::ranges::replace(line, '\n', ' ');
  std::fputs((line + '\n').c_str(), stderr);
}

// Polling notices the deadline only between calls. MPI_Init, the CUDA driver and ncclCommAbort can all block,
// so a thread aborts every rank if the Watchdog still exists shortly after the deadline.
class Watchdog {
 public:
  // `deadline` must outlive it.
  explicit Watchdog(const Deadline& deadline);
  ~Watchdog();

  void set_rank(int rank) { rank_ = rank; }

  // Prints the cause, unless another rank is printing its own, then aborts the transport and every rank.
  // One rank may call it alone. `world` is null if MPI did not start.
  [[noreturn]] void fail(std::string_view cause, const World* world, Transport& transport);

 private:
  void announce(int status, std::string_view cause);

  const Deadline& deadline_;
  std::atomic<int> rank_ = -1;
  std::atomic<int> status_ = 0;
  std::promise<void> dismissed_;
  std::jthread thread_;
};

Watchdog::Watchdog(const Deadline& deadline)
    : deadline_(deadline), thread_([this, dismissed = dismissed_.get_future()] {
        // The delay lets a rank that still polls abort its transport in good order.
        if (dismissed.wait_until(deadline_.end() + 2s) == std::future_status::ready) return;
        announce(exit_timed_out, deadline_.expiry() + " inside a library call");
        abort_world(status_);
      }) {}

Watchdog::~Watchdog() { dismissed_.set_value(); }

void Watchdog::fail(std::string_view cause, const World* world, Transport& transport) {
  // A peer that times out and aborts shows here as a remote error, which must not change the exit status.
  const int status = deadline_.passed() ? exit_timed_out : exit_error;
  const bool speaks = world == nullptr || world->claim_failure();
  if (speaks) announce(status, cause);
  transport.abort();
  // The rank that speaks decides the exit status. This one steps in only if that rank never aborts.
  if (!speaks) {
    std::this_thread::sleep_for(1500ms);
    announce(status, cause);
  }
  abort_world(status_);
}

void Watchdog::announce(int status, std::string_view cause) {
  if (int none = 0; !status_.compare_exchange_strong(none, status)) return;
  print_failure(rank_, fmt::format("{} (during {})", cause, deadline_.activity()));
  // mpiexec drops output that it has not yet forwarded when a rank aborts.
  std::this_thread::sleep_for(100ms);
}

// Every rank has the same arguments, so MPI is started only to choose the one that says what is wrong.
int refuse(std::string_view reason) {
  const Deadline deadline(30);
  const Watchdog watchdog(deadline);
  const World world(deadline);
  if (world.rank() == 0) print_failure(0, reason);
  return exit_error;
}

// Only rank 0 gets the report. MPI has been finalised by then, so nothing can fail after it is written.
std::optional<Report> run_watched(const Arguments& arguments, Transport& transport) {
  Deadline deadline(arguments.timeout_seconds);
  Watchdog watchdog(deadline);
  // Outside the try block, because unwinding into MPI_Finalize would wait for ranks that never come.
  std::optional<World> world;
  try {
    world.emplace(deadline);
    watchdog.set_rank(world->rank());
    const bool reports = world->rank() == 0;
    // An earlier run's report must not be taken for that of a run that fails.
    if (reports && is_regular_file(std::filesystem::symlink_status(arguments.out))) {
      std::filesystem::remove(arguments.out);
    }
    const Report report = run_checks(arguments.collective, transport, *world, deadline);
    return reports ? std::optional(report) : std::nullopt;
  } catch (const std::exception& error) {
    watchdog.fail(error.what(), world ? &*world : nullptr, transport);
  }
}

}  // namespace

int run_program(std::span<const char* const> words, Transport& transport) {
  Arguments arguments{};
  try {
    arguments = parse_arguments(words);
  } catch (const std::invalid_argument& error) {
    return refuse(error.what());
  }
  const std::optional<Report> report = run_watched(arguments, transport);
  try {
    if (report) write_report(*report, arguments.out);
  } catch (const std::exception& error) {
    print_failure(0, error.what());
    return exit_error;
  }
  return 0;
}

}  // namespace tunefork::collectives
