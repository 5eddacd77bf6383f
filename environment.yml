# The toolchain that ./tunefork sets up. Stacks under test live in environments of their own.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gxx=14.3
  - sysroot_linux-64=2.28
  - cmake=4.4
  - ninja=1.13
  - ccache=4.14
  - libtorch=2.13.0=cpu_generic*
  - libopenblas=*=*openmp*
  - mpich=4.3
  - gtest=1.17
  - rapidcheck=2023.4.13
  - nlohmann_json=3.12
  - magic_enum=0.9
  - cli11=2.7
  - yaml-cpp=0.8
  - fmt=12
  - pugixml=1.15
  - inja=3.5
  - reproc-cpp=14.2
  - re2=2025.11
  - openssl=3.6
  - uv=0.12
