// Writes a kit: a folder of jobs, with all that is needed to run them but the stack. See docs/gpu-runners.md.
#pragma once

#include "base/cache.h"
#include "suites/case.h"

namespace tunefork {

inline constexpr int kit_schema = 1;

struct KitRequest {
  std::string profile;  // with the globs, how the cases were chosen
  std::vector<std::string> globs;
  std::optional<Devices> devices;  // unset is `auto`
  std::uint64_t seed = 0;
};

// The same request gives the same bytes. An earlier kit in `folder` is replaced, and what else is there
// stays. Returns the kit's size. Throws BadInput if the folder holds something and no kit.
std::uintmax_t pack_kit(const std::vector<Case>& cases, const KitRequest& request, const fs::path& folder,
                        const Progress& progress);

}  // namespace tunefork
