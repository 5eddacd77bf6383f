// tunefork-rank SOCKET WORKER...
//
// One MPI rank. It starts a worker and relays its messages; rank 0 also relays those of the runner, which
// listens at SOCKET. It sleeps between looks, because MPI's blocking calls spin.
#include <mpi.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <list>

#include "base/errors.h"
#include "base/places.h"
#include "base/process.h"
#include "base/standalone/channel.h"

namespace tunefork {
namespace {

using Clock = std::chrono::steady_clock;

// MPI cannot wake a rank that waits for its sockets. One message is soon followed by the next: the other
// ranks' traces, and the next job.
void nap(int channel, int runner, Clock::duration since_last_message) {
  using namespace std::chrono_literals;
  const std::chrono::nanoseconds length = since_last_message < 15ms ? 300us : 6ms;
  const timespec timeout{.tv_nsec = length.count()};
  std::array<pollfd, 2> watched{{{.fd = channel, .events = POLLIN}, {.fd = runner, .events = POLLIN}}};
  ppoll(watched.data(), watched.size(), &timeout, nullptr);
}

class Mail {
 public:
  void post(int rank, const Message& message) {
    Parcel& parcel = outgoing_.emplace_back(encode(message));
    MPI_Isend(parcel.bytes.data(), static_cast<int>(parcel.bytes.size()), MPI_BYTE, rank, 0, MPI_COMM_WORLD,
              &parcel.request);
  }

  // Whether all that was posted has left.
  bool flush() {
    outgoing_.remove_if([](Parcel& parcel) {
      int done = 0;
      MPI_Test(&parcel.request, &done, MPI_STATUS_IGNORE);
      return done != 0;
    });
    return outgoing_.empty();
  }

  static std::optional<Message> collect() {
    int arrived = 0;
    MPI_Status status;
    MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &arrived, &status);
    if (arrived == 0) return std::nullopt;
    int size = 0;
    MPI_Get_count(&status, MPI_BYTE, &size);
    std::string bytes(size, '\0');
    MPI_Recv(bytes.data(), size, MPI_BYTE, status.MPI_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return decode(bytes);
  }

 private:
  struct Parcel {
    std::string bytes;
    MPI_Request request = MPI_REQUEST_NULL;
  };
  std::list<Parcel> outgoing_;
};

// On MPI a message starts with "up" (to the runner), "down" (to a worker) or "quit".
void relay(Process& worker, int channel, const std::string& socket) {
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  Descriptor runner = rank == 0 ? connect_to(socket) : Descriptor();
  if (rank == 0 && runner.get() < 0) {
    throw CannotJudge(std::string("rank 0 must run on the machine where tunefork runs: ") +
                      std::strerror(errno));
  }
  Mail mail;
  for (auto last_message = Clock::now();;) {
    if (mail.flush()) nap(channel, runner.get(), Clock::now() - last_message);
    if (readable(channel, 0)) {
      last_message = Clock::now();
      std::optional<Message> message = receive_message(channel);
      if (!message) {
        channel = -1;
        const int status = worker.wait(std::chrono::seconds(1)).value_or(0);
        message = {"lost",
                   worker.output() + (status > 128 ? std::string("\n") + strsignal(status - 128) : "")};
      }
      message->insert(message->begin(), {"up", std::to_string(rank)});
      mail.post(0, *message);
    }
    while (readable(runner.get(), 0)) {
      if (std::optional<Message> order = receive_message(runner.get())) {
        const int target = std::stoi(std::exchange(order->at(0), "down"));
        mail.post(target, *order);
      } else {
        runner = Descriptor();
        for (int other = 0; other < size; ++other) mail.post(other, {"quit"});
      }
    }
    while (const std::optional<Message> message = Mail::collect()) {
      if (message->front() == "quit") return;
      last_message = Clock::now();
      send_message(message->front() == "up" ? runner.get() : channel, {message->begin() + 1, message->end()});
    }
  }
}

}  // namespace
}  // namespace tunefork

int main(int count, char** arguments) try {
  using namespace tunefork;
  if (count < 3) throw BadInput("usage: tunefork-rank SOCKET WORKER...");
  prctl(PR_SET_PDEATHSIG, SIGKILL);  // a launcher that is killed cannot end its ranks
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw CannotJudge(std::strerror(errno));
  // Before MPI_Init, after which some transports do not survive a fork.
  Process worker({.arguments = {arguments + 2, arguments + count}, .input = ends[1]});
  close(ends[1]);
  MPI_Init(nullptr, nullptr);
  relay(worker, ends[0], arguments[1]);
  // A worker that sees its socket close ends its job's processes first.
  close(ends[0]);
  worker.wait(std::chrono::seconds(1));
  MPI_Finalize();
} catch (const std::exception& error) {
  std::fprintf(stderr, "tunefork-rank: %s\n", error.what());
  return 1;
}
