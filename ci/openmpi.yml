# The other MPI, for ci/nightly.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - openmpi=5.0
