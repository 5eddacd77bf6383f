# ci/package builds this. The versions are those of environment.yml.
package:
  name: tunefork
  version: ${{ env.get("TUNEFORK_VERSION") }}

source:
  path: ../..

build:
  script:
    - cmake -S . -B build -G Ninja -DCMAKE_INSTALL_PREFIX="$PREFIX" -DCMAKE_PREFIX_PATH="$PREFIX" -DCMAKE_CXX_FLAGS=-O1
      -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=0 -DTUNEFORK_TESTS=OFF
      -DTUNEFORK_REMEMBER_TOOLS=OFF
    - cmake --build build --target tunefork --parallel "$CPU_COUNT"
    - cmake --install build
    - mkdir -p "$PREFIX/libexec/tunefork"
    - for tool in g++ hydra_pmi_proxy micromamba mpiexec uv; do ln -s "../../bin/$tool" "$PREFIX/libexec/tunefork/$tool"; done

requirements:
  build:
    - cmake 4.4.*
    - gxx_linux-64 14.3.*
    - ninja 1.13.*
    - sysroot_linux-64 2.28.*
  host:
    - cli11 2.7.*
    - fmt 12.*
    - gtest 1.17.*
    - inja 3.5.*
    - libtorch 2.13.0.* cpu_generic*
    - magic_enum 0.9.*
    - mpich 4.3.*
    - nlohmann_json 3.12.*
    - pugixml 1.15.*
    - re2 2025.11.*
    - openssl 3.*
    - reproc-cpp 14.2.*
    - uv 0.12.*
    - yaml-cpp 0.8.*
  run:
    - gxx 14.3.*
    - libtorch 2.13.0.* cpu_generic*
    - libopenblas * *openmp*
    - micromamba
    - mpich 4.3.*
    - uv 0.12.*
  ignore_run_exports:
    from_package: [gtest]

about:
  summary: A conformance suite for distributed fine-tuning stacks
  license: MIT
  license_file: LICENSE
