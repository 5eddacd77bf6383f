// What the program ran on.
#include <fmt/ranges.h>

#include "audit/checks/checks.h"

namespace tunefork::audit {

void check_strategy(const Facts& facts, Findings& findings) {
  if (!facts.trainer || !(facts.trainer->deepspeed || facts.trainer->fsdp)) return;
  findings.holds(Requirement::strategy);
  const bool deepspeed = facts.trainer->deepspeed;
  if (facts.sharding.starts_with(deepspeed ? "zero" : "fsdp")) return;
  const bool is_split = facts.gpus.size() > 1;
  findings.fails(
      Requirement::strategy,
      {Cause::strategy_not_engaged,
       fmt::format(
           "The program asks for {}, which never engaged: {}.", deepspeed ? "DeepSpeed's ZeRO" : "FSDP",
           is_split ? fmt::format("a device map spread the model over {} GPUs, and nothing was sharded",
                                  facts.gpus.size())
                    : "the optimizer stepped on whole tensors"),
       fmt::format("{}tart one process for each GPU, with torchrun or accelerate launch.",
                   is_split ? "Leave out device_map, and s" : "S"),
       {"arguments"}});
}

void check_copies(const Facts& facts, Findings& findings) {
  if (facts.copies.empty()) return;
  findings.holds(Requirement::copies);
  std::vector<std::string> broken;
  for (const TriedCopy& copy : facts.copies) {
    if (!copy.is_intact) broken.push_back(fmt::format("from GPU {} to GPU {}", copy.source, copy.target));
  }
  if (broken.empty()) return;
  findings.fails(
      Requirement::copies,
      {Cause::copy_corrupted,
       fmt::format("Copies {} deliver other numbers, so labels, hidden states or gradients that go that way "
                   "are corrupted.",
                   fmt::join(broken, " and ")),
       "The machine is at fault, not the program. Switch off ACS or the IOMMU, or use other GPUs."});
}

}  // namespace tunefork::audit
