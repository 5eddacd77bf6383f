#include "runners/ranks/pool.h"

#include <fmt/format.h>
#include <sys/socket.h>

#include <algorithm>
#include <cstring>
#include <set>

#include "runners/ranks/endings.h"

namespace tunefork {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr auto time_to_start = 15min;  // a first import from a network file system can take minutes
constexpr auto grace = 5s;
constexpr auto time_to_stop = 30s;

Descriptor listener_in(const fs::path& folder) {
  Descriptor listener = listen_at(folder / "socket");
  if (listener.get() < 0) {
    throw CannotJudge(fmt::format("cannot open a socket in {}: {}", folder.string(), std::strerror(errno)));
  }
  return listener;
}

Command launch_command(const PoolPlan& plan, const fs::path& folder) {
  Command command{plan.launcher, plan.environment};
  command.arguments.insert(command.arguments.end(), {"-n", std::to_string(plan.size),
                                                     own_program("tunefork-rank"), folder / "socket"});
  command.arguments.insert(command.arguments.end(), plan.worker.begin(), plan.worker.end());
  return command;
}

// The `index`th of the GPUs that a worker was allowed to see.
std::string gpu_among(std::string visible, std::size_t index) {
  std::ranges::replace(visible, ',', ' ');
  const std::vector<std::string> names = words(visible);
  if (names.empty()) return std::to_string(index);
  return index < names.size() ? names[index] : "";
}

}  // namespace

Pool::Pool(const PoolPlan& plan)
    : listener_(listener_in(folder_.path())),
      launcher_(launch_command(plan, folder_.path())),
      seats_(plan.size) {
  await_workers();
  sorter_ = std::thread([this] { sort_mail(); });
}

Pool::~Pool() {
  shutdown(socket_.get(), SHUT_RDWR);
  sorter_.join();
  launcher_.wait(5s);
}

void Pool::await_workers() {
  const auto deadline = Clock::now() + time_to_start;
  const auto not_started = [&] {
    return CannotJudge("the ranks did not start: " + last_lines(launcher_.output(), 10));
  };
  const auto await = [&](const Descriptor& descriptor) {
    while (!readable(descriptor.get(), 100)) {
      if (launcher_.wait(0ms) || Clock::now() > deadline) throw not_started();
    }
  };
  await(listener_);
  socket_ = Descriptor(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
  for (std::size_t ready = 0; ready < seats_.size(); ++ready) {
    await(socket_);
    const std::optional<Message> message = receive_message(socket_.get());
    if (!message) throw not_started();
    if (message->at(1) == "lost") throw DoesNotImport(last_lines(message->at(2), 40));
    greeting_ = message->at(2);
    seats_.at(std::stoi(message->at(0))) = {
        .host = message->at(3), .port = message->at(4), .gpu = message->at(5)};
  }
  std::map<std::string, std::size_t> seated;
  for (Seat& seat : seats_) seat.gpu = gpu_among(seat.gpu, seated[seat.host]++);
}

void Pool::sort_mail() {
  for (bool open = true; open; changed_.notify_all()) {
    std::optional<Message> message = receive_message(socket_.get());
    const std::scoped_lock lock(mutex_);
    open = message.has_value();
    if (open && message->at(1) == "done") {
      const int seat = std::stoi(message->front());
      message->erase(message->begin());
      mail_.emplace_back(seat, std::move(*message));
    } else if (fault_.empty()) {
      fault_ = open ? "a worker died: " + last_lines(message->at(2), 1) : "the MPI ranks died";
    }
  }
}

void Pool::tell(int seat, Message message) {
  message.insert(message.begin(), std::to_string(seat));
  const std::scoped_lock lock(sending_);
  send_message(socket_.get(), message);
}

std::vector<int> Pool::take_seats(const Job& job, std::unique_lock<std::mutex>& lock) {
  // In order of asking, or jobs of one rank would starve those of four.
  const std::uint64_t ticket = next_ticket_++;
  std::vector<int> chosen;
  changed_.wait(lock, [&] {
    if (ticket != now_serving_) return false;
    chosen = choose_seats(seats_, job);
    return !chosen.empty() || !fault_.empty() || std::ranges::none_of(seats_, &Seat::taken);
  });
  ++now_serving_;
  changed_.notify_all();
  if (!fault_.empty()) throw CannotJudge(fault_);
  if (chosen.empty())
    throw CannotJudge(
        fmt::format("the launcher gave no {} ranks that fit {}", seats_needed(job), name(job.layout)));
  for (const int seat : chosen) seats_[seat].taken = true;
  return chosen;
}

Trace Pool::await_trace(const std::vector<int>& seats, std::chrono::seconds timeout,
                        std::unique_lock<std::mutex>& lock) {
  Trace trace{std::vector<RankTrace>(seats.size())};
  std::vector<int> ended;
  std::optional<Ending> stopping;
  auto deadline = Clock::now() + timeout;
  while (ended.size() < seats.size()) {
    auto letter = mail_.end();
    changed_.wait_until(lock, deadline, [&] {
      letter = std::ranges::find_if(
          mail_, [&](const auto& entry) { return std::ranges::count(seats, entry.first) > 0; });
      return letter != mail_.end() || !fault_.empty();
    });
    if (letter != mail_.end()) {
      const int rank = static_cast<int>(std::ranges::find(seats, letter->first) - seats.begin());
      trace.ranks[rank] = trace_of(letter->second, stopping);
      mail_.erase(letter);
      ended.push_back(rank);
      if (!stopping && trace.ranks[rank].ending != Ending::finished)
        deadline = std::min(deadline, Clock::now() + grace);
      continue;
    }
    if (stopping && fault_.empty()) fault_ = "a rank or its worker has stopped answering";
    if (!fault_.empty()) {
      changed_.notify_all();
      throw CannotJudge(fault_);
    }
    stopping = first_failure(trace.ranks, ended) ? Ending::stopped : Ending::hung;
    deadline = Clock::now() + time_to_stop;
    for (const int seat : seats) tell(seat, {"stop"});
  }
  trace.first_failure = first_failure(trace.ranks, ended);
  return trace;
}

Trace Pool::run(const Job& job, const Environment& extra, std::chrono::seconds timeout) {
  const std::string text = to_json_text(job);
  std::unique_lock lock(mutex_);
  const std::vector<int> taken = take_seats(job, lock);
  std::vector<Seat> chosen;
  std::ranges::transform(taken, std::back_inserter(chosen), [&](int seat) { return seats_[seat]; });
  const std::vector<int> running(taken.begin(), taken.begin() + ranks(job.layout));

  lock.unlock();
  for (int rank = 0; rank < std::ssize(running); ++rank) {
    Environment environment = rank_environment(chosen, job, rank);
    environment.insert(extra.begin(), extra.end());
    Message order{"run", text};
    for (const auto& [key, value] : environment) order.push_back(fmt::format("{}={}", key, value));
    tell(running[rank], std::move(order));
  }
  lock.lock();

  Trace trace = await_trace(running, timeout, lock);
  for (const int seat : taken) seats_[seat].taken = false;
  changed_.notify_all();
  return trace;
}

std::set<std::string> Pool::hosts() const {
  const std::scoped_lock lock(mutex_);
  std::set<std::string> names;
  for (const Seat& seat : seats_) names.insert(seat.host);
  return names;
}

bool Pool::broken() const {
  const std::scoped_lock lock(mutex_);
  return !fault_.empty();
}

}  // namespace tunefork
