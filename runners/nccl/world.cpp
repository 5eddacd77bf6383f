#include "runners/nccl/world.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <stdexcept>
#include <thread>
#include <utility>

namespace tunefork::collectives {
namespace {

constexpr int claim_tag = 1;

bool claimed_below(int end_rank) {
  int claimed = 0;
  // A probe may take in a message and report it only the next time.
  for (int attempt = 0; attempt < 8; ++attempt) {
    for (int rank = 0; rank < end_rank; ++rank) {
      MPI_Iprobe(rank, claim_tag, MPI_COMM_WORLD, &claimed, MPI_STATUS_IGNORE);
      if (claimed != 0) return true;
    }
  }
  return false;
}

}  // namespace

using namespace std::chrono_literals;

Deadline::Deadline(double seconds)
    : seconds_(seconds),
      end_(Clock::now() +
           std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(seconds))) {}

void Deadline::wait(const std::function<bool()>& done) const {
  const auto began = Clock::now();
  while (!done()) {
    if (passed()) throw std::runtime_error(expiry());
    const auto waited = Clock::now() - began;
    // The shortest sleep outlasts a small collective and would be measured in its place.
    if (waited < 1ms) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(std::min<Clock::duration>(waited / 64, 1ms));
    }
  }
}

std::string Deadline::expiry() const { return fmt::format("timed out after {} s", seconds_); }

void Deadline::set_activity(std::string activity) {
  const std::scoped_lock lock(mutex_);
  activity_ = std::move(activity);
}

std::string Deadline::activity() const {
  const std::scoped_lock lock(mutex_);
  return activity_;
}

void check_mpi(int status, std::string_view call) {
  if (status == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(status, text.data(), &length);
  throw std::runtime_error(fmt::format("{} failed: {}", call, text.data()));
}

bool completed(MPI_Request& request) {
  int done = 0;
  // A test may move only one fragment of a message, so one test between sleeps would make large ones crawl.
  for (int test = 0; test < 128 && done == 0; ++test) {
    check_mpi(MPI_Test(&request, &done, MPI_STATUS_IGNORE), "MPI_Test");
  }
  return done != 0;
}

World::World(const Deadline& deadline) : deadline_(deadline) {
  // The watchdog aborts from its thread. That is a last resort, so a lower level is no reason to refuse.
  int provided = 0;
  check_mpi(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &provided), "MPI_Init_thread");
  MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks_);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
}

World::~World() { MPI_Finalize(); }

// Errors are ignored: a claim that gets lost costs only a second line on stderr.
bool World::claim_failure() const {
  if (claimed_below(ranks_)) return false;
  for (int peer = 0; peer < ranks_; ++peer) {
    if (peer == rank_) continue;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Isend(nullptr, 0, MPI_BYTE, peer, claim_tag, MPI_COMM_WORLD, &request);
    MPI_Request_free(&request);
  }
  std::this_thread::sleep_for(std::chrono::milliseconds(100));
  return !claimed_below(rank_);
}

int World::local_rank() const {
  MPI_Comm node = MPI_COMM_NULL;
  check_mpi(MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &node),
            "MPI_Comm_split_type");
  int local = 0;
  check_mpi(MPI_Comm_rank(node, &local), "MPI_Comm_rank");
  check_mpi(MPI_Comm_free(&node), "MPI_Comm_free");
  return local;
}

void World::barrier() const {
  MPI_Request request = MPI_REQUEST_NULL;
  check_mpi(MPI_Ibarrier(MPI_COMM_WORLD, &request), "MPI_Ibarrier");
  deadline_.wait([&] { return completed(request); });
}

void World::gather_bytes(const void* mine, void* all, int size) const {
  const auto each = static_cast<std::size_t>(size);
  gathered_.resize(each * ranks_);
  std::memcpy(&gathered_[each * rank_], mine, each);
  MPI_Request request = MPI_REQUEST_NULL;
  check_mpi(MPI_Iallgather(MPI_IN_PLACE, size, MPI_BYTE, gathered_.data(), size, MPI_BYTE, MPI_COMM_WORLD,
                           &request),
            "MPI_Iallgather");
  deadline_.wait([&] { return completed(request); });
  std::memcpy(all, gathered_.data(), gathered_.size());
}

void abort_world(int status) {
  // If MPI is too broken even to abort, the signal ends this rank and mpiexec then ends the others.
  alarm(5);
  // MPI's own line about the abort would bury the one that gives the cause.
  if (const int sink = open("/dev/null", O_WRONLY); sink >= 0) dup2(sink, STDERR_FILENO);
  int initialised = 0;
  int finalised = 0;
  MPI_Initialized(&initialised);
  MPI_Finalized(&finalised);
  if (initialised != 0 && finalised == 0) MPI_Abort(MPI_COMM_WORLD, status);
  std::_Exit(status);
}

}  // namespace tunefork::collectives
