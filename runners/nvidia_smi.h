// What nvidia-smi says of the machine. Asking it spares this process from ever initialising CUDA.
#pragma once

#include <chrono>

#include "runners/gpus.h"

namespace tunefork {

struct Card {
  Gpu whole;                // its id is nvidia-smi's index
  std::vector<Gpu> slices;  // under MIG, where the whole card runs nothing; their ids are UUIDs
};

// In nvidia-smi's order, which is that of the PCI bus. None if there is no nvidia-smi, driver or device.
// Throws CannotJudge if it fails otherwise, or takes longer than `patience`.
std::vector<Card> installed_cards(std::chrono::seconds patience = std::chrono::seconds(60));

}  // namespace tunefork
