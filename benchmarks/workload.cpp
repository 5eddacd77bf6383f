#include "benchmarks/workload.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/devices.h"
#include "engine/run.h"
#include "fixtures/materials.h"
#include "records/waiver.h"
#include "runners/calls/calls_of.h"
#include "stacks/provision.h"

namespace tunefork {
namespace {

template <class Work>
double seconds_of(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

// One job of plain training, which a warm process can follow with another.
bool is_plain(const Case& entry, const std::vector<Waiver>& waivers) {
  const Job& job = entry.job;
  const bool waived = std::ranges::any_of(waivers, [&](const Waiver& waiver) {
    return std::ranges::any_of(waiver.cases,
                               [&](const std::string& glob) { return glob_matches(glob, entry.id); });
  });
  return !waived && entry.id.ends_with("/ddp2") && job.task == Task::train && job.driver == Driver::trainer &&
         job.follow_up == FollowUp::none && job.numerics.precision == Precision::fp32 &&
         job.model.mapping == Mapping::none && job.devices == Devices::cpu && job.evaluation_step == 0 &&
         job.rows.edge_case == RowEdgeCase::none && !job.loader.int32_labels && !job.loader.iterable &&
         job.kernels == KernelSettings{} && !is_large(job);
}

}  // namespace

std::vector<Case> two_rank_cases(std::size_t count) {
  const std::vector<Waiver> waivers = parse_stack_argument("").waivers;
  std::vector<Case> plain = select_cases(Profile::standard, {});
  std::erase_if(plain, [&](const Case& entry) { return !is_plain(entry, waivers); });
  std::vector<Case> cases;
  for (std::size_t i = 0; i < count; ++i) {
    Case& entry = cases.emplace_back(plain.at(i % plain.size()));
    entry.job.seed = i / plain.size();
    entry.id += fmt::format("#{}", entry.job.seed);
  }
  return cases;
}

Case long_case(int steps) {
  Case entry = select_cases(Profile::full, {"data_parallel/equal-rows/llama-2-7b/full/ddp2"}).at(0);
  entry.job.rows.steps = steps;
  entry.job.optimizer.rate = 0.01;
  return entry;
}

double seconds_in_tunefork(const std::vector<Case>& cases) {
  StackResult stack;
  const double seconds = seconds_of([&] {
    stack = run_cases(parse_stack_argument(""), {.devices = Devices::cpu}, {cases, {}, [](RanCase&) {}});
  });
  if (stack.cases.size() != cases.size()) throw CannotJudge(stack.problem);
  for (const CaseResult& result : stack.cases) {
    if (result.verdict.outcome != Outcome::pass) throw CannotJudge(result.id + ": " + result.verdict.summary);
  }
  return seconds;
}

double seconds_bare(const std::vector<Case>& cases) {
  const Stack stack = prepare_stack(parse_stack_argument(""), false, [](const std::string&) {});
  Command torchrun{
      {stack.python, "-m", "torch.distributed.run", "--nproc-per-node", "2", "--master-addr", "127.0.0.1",
       TUNEFORK_BENCHMARKS "/bare.py"},
      {{"PYTHONPATH", resource("drivers")}, {"PYTHONDONTWRITEBYTECODE", "1"}, {"GLOO_SOCKET_IFNAME", "lo"}}};
  torchrun.environment.merge(driver_environment(Devices::cpu));
  const ScratchFolder scratch;
  for (const Case& entry : cases) {
    const fs::path folder = scratch.path() / std::to_string(torchrun.arguments.size());
    write_file(folder / "job.json", driver_input(with_materials(entry.job, folder)));
    torchrun.arguments.push_back(folder / "job.json");
  }
  return seconds_of([&] {
    const Finished ran = run_program(torchrun);
    if (ran.status != 0) throw CannotJudge(last_lines(ran.output, 60));
  });
}

}  // namespace tunefork
