#!/usr/bin/env bash
# sbatch ci/templates/slurm.sbatch STACK, from a checkout that every node can read.
#SBATCH --job-name=tunefork
#SBATCH --nodes=2
#SBATCH --gpus-per-node=2
#SBATCH --ntasks-per-node=4
#SBATCH --time=01:30:00
set -euo pipefail
export TUNEFORK_CACHE=$SLURM_SUBMIT_DIR/build/cache
# --overlap lets the native checks start beside the ranks that already hold the allocation.
./tunefork run --stack "${1:-default}" --profile standard --devices cuda --expect-gpus $((2 * SLURM_JOB_NUM_NODES)) \
  --nodes "$SLURM_JOB_NUM_NODES" --launcher 'srun --mpi=pmi2 --overlap --distribution=cyclic' \
  --out "report-$SLURM_JOB_ID"
