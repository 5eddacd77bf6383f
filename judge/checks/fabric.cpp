// Did copies and collectives deliver what was sent? The numbers are those of the drivers' fabric.py.
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "base/errors.h"
#include "base/text.h"
#include "judge/checks/checks.h"

namespace tunefork {
namespace {

constexpr int checks_a_route = 9;  // three sizes of three dtypes

std::int64_t sent(int sender, std::int64_t index) { return (index + std::int64_t{7} * sender) % 31 + 1; }

bool arrived_intact(const Job& job, const Delivery& delivery) {
  const bool scattered = job.task == Task::collect && (job.collective == Collective::reduce_scatter ||
                                                       job.collective == Collective::all_to_all);
  const std::int64_t offset = scattered ? delivery.target * delivery.elements : 0;
  std::int64_t sum = 0;
  std::int64_t weighted_sum = 0;
  for (int sender = 0; sender < job.layout.devices; ++sender) {
    if (delivery.source >= 0 && sender != delivery.source) continue;
    for (std::int64_t i = 0; i < delivery.elements; ++i) {
      sum += sent(sender, offset + i);
      weighted_sum += (i + 1) * sent(sender, offset + i);
    }
  }
  return sum > 0 && delivery.sum == static_cast<double>(sum) &&
         delivery.weighted_sum == static_cast<double>(weighted_sum);
}

int routes(const Job& job) {
  const int devices = job.layout.devices;
  if (job.task == Task::copy || job.collective == Collective::send_receive) return devices * (devices - 1);
  const bool reduces =
      job.collective == Collective::all_reduce || job.collective == Collective::reduce_scatter;
  return reduces ? devices : devices * devices;
}

void check_natively(const Job& job, const RankTrace& all, Findings& findings) {
  if (all.engagement.processes != ranks(job.layout))
    throw CannotJudge(
        fmt::format("the launcher made a world of {}", counted(all.engagement.processes, "rank")));
  findings.count(std::ssize(all.native_checks));
  double fastest = 0;
  for (const NativeCheck& check : all.native_checks) {
    fastest = std::max(fastest, check.bus_gbps);
    if (check.wrong > 0) {
      findings.fault(fmt::format("Native {} of {} {}: {}", name(job.collective), check.elements, check.dtype,
                                 check.problem),
                     {Cause::collective_wrong});
    }
  }
  findings.note(fmt::format("Bus bandwidth over {}: {:.3g} GB/s at best.",
                            job.devices == Devices::cuda ? "NCCL" : "MPI in host memory", fastest));
}

}  // namespace

void check_fabric(const Job& job, const Trace& trace, Findings& findings) {
  if (!is_finished(trace)) throw CannotJudge("the job did not finish");
  if (job.task == Task::collect_natively) return check_natively(job, trace.ranks.front(), findings);
  int deliveries = 0;
  std::set<std::string> broken;
  for (const RankTrace& rank : trace.ranks) {
    for (const Delivery& delivery : rank.deliveries) {
      ++deliveries;
      if (arrived_intact(job, delivery)) continue;
      const char* end = job.task == Task::copy ? "cuda:" : "rank ";
      broken.insert(fmt::format("{}to {}{}",
                                delivery.source < 0 ? "" : fmt::format("from {}{} ", end, delivery.source),
                                end, delivery.target));
    }
  }
  if (deliveries != checks_a_route * routes(job))
    throw CannotJudge(
        fmt::format("{} of {} deliveries were recorded", deliveries, checks_a_route * routes(job)));
  findings.count(deliveries);
  if (broken.empty()) return;
  if (job.task == Task::copy)
    return findings.fault(fmt::format("Copies {} deliver wrong data.", fmt::join(broken, ", ")),
                          {Cause::copy_corrupted});
  findings.fault(fmt::format("The {} delivers wrong data {}.", name(job.collective), fmt::join(broken, ", ")),
                 {Cause::collective_wrong});
}

}  // namespace tunefork
