#include <re2/re2.h>

#include "base/places.h"
#include "gate/repro/repro.h"
#include "runners/virtual_gpus.h"
#include "stacks/provision.h"

namespace tunefork {

Finished run_reproducer(const Job& job, const Stack& stack, const fs::path& file) {
  const ScratchFolder scratch;
  Command command{{stack.python},
                  {{"TMPDIR", scratch.path()},
                   {"PYTHONDONTWRITEBYTECODE", "1"},
                   {"TRITON_CACHE_DIR", work_folder() / "triton"}}};
  if (stack.provisioned) command.environment.merge(without_user_packages());
  std::vector<std::string>& arguments = command.arguments;
  if (job.devices != Devices::cuda) command.environment["GLOO_SOCKET_IFNAME"] = "lo";
  if (is_launched(job.layout)) {
    arguments.insert(arguments.end(), {"-m", "torch.distributed.run", "--nproc-per-node",
                                       std::to_string(ranks(job.layout)), "--rdzv-backend", "c10d",
                                       "--rdzv-endpoint", "127.0.0.1:0", "--local-addr", "127.0.0.1"});
  }
  if (job.devices == Devices::virtual_gpus) {
    arguments.insert(arguments.end(), {resource("drivers/virtual/run_script.py"),
                                       virtual_gpu_library(stack, [](const std::string&) {}),
                                       std::to_string(job.layout.devices)});
  }
  arguments.push_back(fs::absolute(file));
  return run_program(command);
}

std::string disagreement(const Verdict& verdict, const Finished& ran) {
  if (verdict.outcome == Outcome::pass) return ran.status == 0 ? "" : "it fails although the case passes";
  if (ran.status == 0) return "it does not show the defect";
  // A script that dies of something else is no evidence.
  std::string exception;
  const bool raised = RE2::PartialMatch(verdict.summary, R"(raised [^:]*: (\w+: [A-Za-z ]*))", &exception);
  if (RE2::PartialMatch(ran.output, "(?m)^(Cannot tell: |Too few GPUs to tell)"))
    return "it cannot tell on this machine";
  const std::string sign = raised                             ? exception
                           : verdict.outcome == Outcome::fail ? "DEFECT:"
                           : verdict.outcome == Outcome::hang ? "Timeout ("  // as faulthandler writes it
                                                              : "";
  return ran.output.find(sign) == std::string::npos ? "it fails in another way than the case" : "";
}

}  // namespace tunefork
