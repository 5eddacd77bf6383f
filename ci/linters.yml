# What ci/lint runs. Apart from environment.yml so that a first run does not download it.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - clang-tools=22.1
  - ruff=0.16
  - mypy=2.3
  - shellcheck=0.11
