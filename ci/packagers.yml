# What ci/package runs.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - patchelf=0.19
  - pigz=2.8
  - rattler-build=0.63
  - wheel=0.45
