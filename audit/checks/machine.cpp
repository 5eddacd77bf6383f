// What the program ran on.
#include <fmt/ranges.h>

#include "audit/checks/checks.h"

namespace tunefork::audit {

void check_strategy(const Facts& facts, Findings& findings) {
  if (facts.asks_for.empty()) return;
  findings.holds(Requirement::strategy);
  const bool deepspeed = facts.asks_for == "deepspeed";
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

bool check_copies(const Facts& facts, Findings& findings) {
  if (!facts.copies.empty()) findings.holds(Requirement::copies);
  std::vector<std::string> broken;
  for (const TriedCopy& copy : facts.copies) {
    if (!copy.is_intact) broken.push_back(fmt::format("from GPU {} to GPU {}", copy.source, copy.target));
  }
  if (broken.empty()) return true;
  const std::string labels =
      facts.foreign_labels.empty()
          ? "Whatever goes that way is corrupted"
          : fmt::format(
                "The labels are corrupted on that way: the loss is given the label {}, which no row has",
                facts.foreign_labels.front());
  findings.fails(
      Requirement::copies,
      {Cause::copy_corrupted,
       fmt::format("Copies {} deliver other numbers. {}.", fmt::join(broken, " and "), labels),
       "The machine is at fault, not the program. Switch off ACS or the IOMMU, or use other GPUs."});
  findings.leaves_out("the program's arithmetic", "nothing can be said of it while copies are corrupted");
  return false;
}

}  // namespace tunefork::audit
