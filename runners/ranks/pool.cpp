#include "runners/ranks/pool.h"

#include <fmt/ranges.h>
#include <sys/socket.h>

#include <algorithm>
#include <cstring>
#include <future>
#include <set>

#include "base/cache.h"
#include "base/interruption.h"
#include "runners/calls/calls_of.h"

namespace tunefork {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr auto time_to_start = 15min;  // a first import from a network file system can take minutes
constexpr auto grace = 5s;
constexpr auto time_to_stop = 20s;

// A socket's path holds about 100 bytes.
fs::path place_for_sockets() {
  fs::path usual = fs::temp_directory_path();
  return usual.string().size() < 80 ? usual : "/tmp";
}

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

Message with_variables(const char* verb, const Environment& environment) {
  Message message{verb};
  for (const auto& [key, value] : environment) message.insert(message.end(), {key, value});
  return message;
}

}  // namespace

Pool::Pool(const PoolPlan& plan)
    : folder_(place_for_sockets()),
      listener_(listener_in(folder_.path())),
      launcher_(launch_command(plan, folder_.path())),
      slots_(plan.size),
      mail_(plan.size) {
  await_workers(plan);
  sorter_ = std::thread([this] { sort_mail(); });
}

Pool::~Pool() {
  shutdown(socket_.get(), SHUT_RDWR);
  sorter_.join();
  launcher_.wait(3s);
}

void Pool::await_workers(const PoolPlan& plan) {
  const auto deadline = Clock::now() + time_to_start;
  const auto not_started = [&] { return CannotJudge(why_ranks_did_not_start(launcher_.output())); };
  const auto await = [&](const Descriptor& descriptor) {
    while (!readable(descriptor.get(), 100)) {
      stop_if_interrupted();
      if (launcher_.wait(0ms) || Clock::now() > deadline) throw not_started();
    }
  };
  await(listener_);
  socket_ = Descriptor(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
  fs::remove_all(folder_.path());  // now, in case this process is killed
  for (int slot = 0; slot < plan.size; ++slot) {
    tell(slot, with_variables("set", plan.environment));
    tell(slot, with_variables("set unless set", own_environment()));
  }
  for (std::size_t ready = 0; ready < slots_.size(); ++ready) {
    await(socket_);
    const std::optional<Message> message = receive_message(socket_.get());
    if (!message) throw not_started();
    stop_if_interrupted();
    if (message->at(1) == "lost") blame_start(message->at(2));
    greeting_ = message->at(2);
    slots_.at(std::stoi(message->at(0))) = {
        .host = message->at(3), .port = message->at(4), .gpu = message->at(5)};
  }
  std::map<std::string, std::size_t> holder;
  for (Slot& slot : slots_) slot.gpu = gpu_among(slot.gpu, plan.shares_gpu ? 0 : holder[slot.host]++);
}

void Pool::sort_mail() {
  for (bool open = true; open; changed_.notify_all()) {
    const std::optional<Message> message = receive_message(socket_.get());
    const std::scoped_lock lock(mutex_);
    open = message.has_value();
    if (!fault_.empty()) continue;
    try {
      if (!message) throw CannotJudge("the MPI ranks died");
      deliver(*message);
    } catch (const std::exception& error) {
      fault_ = error.what();
    }
  }
}

void Pool::deliver(const Message& message) {
  if (message.at(1) == "lost") throw CannotJudge("a worker died: " + last_lines(message.at(2), 1));
  const int slot = std::stoi(message.at(0));
  Mailbox& mail = mail_.at(slot);
  if (!mail.trace) mail.trace = std::make_shared<Spool>(jobs_folder());
  if (message.at(1) == "trace") return mail.trace->append(message.at(2));
  mail.status = std::stoi(message.at(2));
  mail.log = message.at(3);
  done_.push_back(slot);
}

void Pool::tell(int slot, Message message) {
  message.insert(message.begin(), std::to_string(slot));
  const std::scoped_lock lock(sending_);
  send_message(socket_.get(), message);
}

std::vector<int> Pool::take_slots(const Job& job, std::unique_lock<std::mutex>& lock) {
  // In order of asking, or jobs of one rank would starve those of four.
  const std::uint64_t ticket = next_ticket_++;
  std::vector<int> chosen;
  changed_.wait(lock, [&] {
    if (ticket != now_serving_) return false;
    chosen = choose_slots(slots_, job);
    return !chosen.empty() || !fault_.empty() || std::ranges::none_of(slots_, &Slot::taken);
  });
  ++now_serving_;
  changed_.notify_all();
  if (!fault_.empty()) throw CannotJudge(fault_);
  if (chosen.empty())
    throw CannotJudge(
        fmt::format("{} needs {} processes or GPUs, and the launcher started too few on the right nodes; "
                    "check --launcher and --nodes",
                    name(job.layout), slots_needed(job)));
  for (const int slot : chosen) slots_[slot].taken = true;
  return chosen;
}

Trace Pool::await_trace(const std::vector<int>& slots, std::chrono::seconds timeout,
                        std::unique_lock<std::mutex>& lock) {
  Trace trace{std::vector<RankTrace>(slots.size())};
  std::vector<int> ended;
  std::optional<Ending> stopping;
  auto deadline = Clock::now() + timeout;
  while (ended.size() < slots.size()) {
    if (const auto done = std::ranges::find_first_of(done_, slots); done != done_.end()) {
      const int rank = static_cast<int>(std::ranges::find(slots, *done) - slots.begin());
      trace.ranks[rank] = trace_of(std::exchange(mail_[*done], {}), stopping);
      done_.erase(done);
      ended.push_back(rank);
      if (!stopping && trace.ranks[rank].ending != Ending::finished)
        deadline = std::min(deadline, Clock::now() + grace);
      continue;
    }
    if (interrupted()) fault_ = "the run was interrupted";
    if (fault_.empty() && Clock::now() < deadline) {
      changed_.wait_for(lock, 100ms);
      continue;
    }
    if (stopping && fault_.empty()) fault_ = "a rank or its worker has stopped answering";
    if (!fault_.empty()) {
      changed_.notify_all();
      throw CannotJudge(fault_);
    }
    stopping = first_failure(trace.ranks, ended) ? Ending::stopped : Ending::hung;
    deadline = Clock::now() + time_to_stop;
    for (const int slot : slots) tell(slot, {"stop"});
  }
  trace.first_failure = first_failure(trace.ranks, ended);
  return trace;
}

Trace Pool::run(const Job& job, const Environment& extra, std::chrono::seconds timeout) {
  const std::string text = driver_input(job);
  std::unique_lock lock(mutex_);
  const std::vector<int> taken = take_slots(job, lock);
  std::vector<Slot> chosen;
  std::ranges::transform(taken, std::back_inserter(chosen), [&](int slot) { return slots_[slot]; });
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
  give_back(taken);
  return trace;
}

Trace Pool::run_on_their_gpus(const Job& job, const std::function<Trace(const std::string&)>& program) {
  std::unique_lock lock(mutex_);
  const std::vector<int> taken = take_slots(job, lock);
  std::vector<std::string> gpus;
  for (const int slot : taken) gpus.push_back(slots_[slot].gpu);
  lock.unlock();
  std::future<Trace> trace = std::async(std::launch::deferred, program, fmt::to_string(fmt::join(gpus, ",")));
  trace.wait();  // which keeps an exception until the slots are back
  lock.lock();
  give_back(taken);
  return trace.get();
}

void Pool::give_back(const std::vector<int>& slots) {
  for (const int slot : slots) slots_[slot].taken = false;
  changed_.notify_all();
}

std::set<std::string> Pool::hosts() const {
  const std::scoped_lock lock(mutex_);
  std::set<std::string> names;
  for (const Slot& slot : slots_) names.insert(slot.host);
  return names;
}

bool Pool::broken() const {
  const std::scoped_lock lock(mutex_);
  return !fault_.empty();
}

}  // namespace tunefork
