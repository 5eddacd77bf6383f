// What nvidia-smi says of the machine. Asking it spares this process from ever initialising CUDA.
#pragma once

#include <chrono>

#include "runners/gpus.h"

namespace tunefork {

// Beside a lost GPU it may list the others and exit 0, or go on to say that it found no devices.
inline constexpr const char* words_for_a_lost_gpu =
    "Unable to determine|GPU is lost|Unknown Error|GPU requires reset";
inline constexpr const char* words_for_no_gpu =
    "(?i)couldn't communicate with the NVIDIA driver|Driver Not Loaded|couldn't find libnvidia-ml|No devices "
    "(were )?found";
inline constexpr int corrupt_inforom = 14;  // an exit status that warns of a card's records; the card works

struct Card {
  Gpu whole;                // its id is nvidia-smi's index
  std::vector<Gpu> slices;  // under MIG, where the whole card runs nothing; their ids are UUIDs
};

// In nvidia-smi's order, which is that of the PCI bus. None if there is no nvidia-smi, driver or device.
// Throws CannotJudge if it fails otherwise, or takes longer than `patience`.
std::vector<Card> installed_cards(std::chrono::seconds patience = std::chrono::seconds(60));

}  // namespace tunefork
