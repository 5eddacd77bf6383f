// The variables that a worker forgets: they would make accelerate and DeepSpeed take a launcher's ranks for
// the job's.
#pragma once

#include <array>

namespace tunefork {

// How "NAME=value" starts.
inline constexpr std::array launcher_variables{"PMI_",   "PMIX_",  "OMPI_", "MPI_LOCAL",   "MV2_",
                                               "HYDRA_", "SLURM_", "RANK=", "LOCAL_RANK=", "WORLD_SIZE="};

}  // namespace tunefork
