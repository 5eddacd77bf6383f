#include "runners/nccl/harness.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "runners/nccl/oracle.h"

namespace tunefork::collectives {
namespace {

struct Observation {
  Mismatch mismatch;
  double seconds = 0;
};

// Libraries change algorithm with the size, and get the remainder wrong when they cut a buffer into pieces.
// So the counts span the sizes and are all odd.
std::vector<std::size_t> element_counts(Collective collective, Dtype dtype, int ranks, const Traits& traits) {
  constexpr std::size_t kib = 1024;
  const std::size_t bytes_each =
      total_bytes({.collective = collective, .dtype = dtype, .elements = 1, .ranks = ranks});
  std::vector<std::size_t> counts{1, 1021, (128 * kib / bytes_each) | 1, (2048 * kib / bytes_each) | 1};
  // Even, unlike the others: shares that are not aligned would take a slow path.
  if (dtype == Dtype::float32 && traits.saturating_bytes > 0) {
    counts.push_back(traits.saturating_bytes / bytes_each / 64 * 64);
  }
  return counts;
}

std::string activity_of(const Operation& operation) {
  std::string route;
  if (operation.collective == Collective::broadcast) route = fmt::format(" from rank {}", operation.root);
  if (operation.collective == Collective::send_receive)
    route = fmt::format(" from each rank r to r + {}", operation.distance);
  return fmt::format("{} of {} x {}{}", name_of(operation.collective), operation.elements,
                     name_of(operation.dtype), route);
}

class Harness {
 public:
  Harness(Transport& transport, int timed_runs, const World& world, Deadline& deadline)
      : transport_(transport), timed_runs_(timed_runs), world_(world), deadline_(deadline) {}

  Check check(const Operation& kind) {
    Check check;
    check.dtype = kind.dtype;
    check.elements = kind.elements;
    double slowest = 0;
    for (const Operation& operation : on_every_route(kind)) {
      const Observation mine = observe(operation);
      deadline_.set_activity("the wait for other ranks after " + activity_of(operation));
      const std::vector<Observation> all = world_.gather(mine);
      for (int rank = 0; rank < operation.ranks; ++rank) {
        const auto& [mismatch, seconds] = all[rank];
        if (check.wrong == 0 && mismatch.wrong > 0) check.problem = describe(operation, rank, mismatch);
        check.wrong += mismatch.wrong;
        slowest = std::max(slowest, seconds);
      }
    }
    check.bus_gbps = bus_gbps(kind, slowest);
    return check;
  }

 private:
  void run() {
    transport_.start();
    deadline_.wait([&] { return transport_.done(); });
  }

  Observation observe(const Operation& operation) {
    deadline_.set_activity(activity_of(operation));
    transport_.load(operation, source_of(operation, world_.rank()), poisoned_destination(operation));
    // The first run is not timed, because it also sets up connections.
    run();
    const Bytes first = transport_.fetch();
    Mismatch mismatch = compare(operation, world_.rank(), first);

    deadline_.set_activity("the wait for other ranks after " + activity_of(operation));
    world_.barrier();
    deadline_.set_activity(activity_of(operation));
    const auto began = Clock::now();
    for (int count = 0; count < timed_runs_; ++count) run();
    const double seconds = std::chrono::duration<double>(Clock::now() - began).count() / timed_runs_;

    // Some faults show only once connections and staging buffers are reused.
    if (mismatch.wrong == 0) {
      const Bytes last = transport_.fetch();
      if (std::memcmp(last.data(), first.data(), first.size()) != 0)
        mismatch = compare(operation, world_.rank(), last);
    }
    return {mismatch, seconds};
  }

  Transport& transport_;
  int timed_runs_;
  const World& world_;
  Deadline& deadline_;
};

}  // namespace

Report run_checks(Collective collective, Transport& transport, const World& world, Deadline& deadline) {
  deadline.set_activity("initialisation");
  const Traits traits = transport.open(world);
  Harness harness(transport, traits.timed_runs, world, deadline);
  Report report{.transport = traits.name, .version = traits.version, .ranks = world.ranks(), .checks = {}};
  for (const Dtype dtype : traits.dtypes) {
    for (const std::size_t elements : element_counts(collective, dtype, world.ranks(), traits)) {
      report.checks.push_back(harness.check(
          {.collective = collective, .dtype = dtype, .elements = elements, .ranks = world.ranks()}));
    }
  }
  deadline.set_activity("shutdown");
  transport.close();
  // No rank may report success while another can still fail, and MPI_Finalize would wait by spinning.
  world.barrier();
  return report;
}

}  // namespace tunefork::collectives
