# A project of its own, which ci/fuzz builds with clang: the parsers, and no libtorch or MPI.
cmake_minimum_required(VERSION 3.25)
project(tunefork_fuzz LANGUAGES CXX)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
foreach(package fmt magic_enum nlohmann_json re2 reproc++)
  find_package(${package} REQUIRED)
endforeach()

set(sources base/files.cpp base/places.cpp records/results.cpp records/results_json.cpp records/changes.cpp
            records/older_results.cpp records/verdict_change.cpp records/waiver_coverage.cpp
            base/spool.cpp base/text.cpp records/trace.cpp records/waiver.cpp reports/safe_text.cpp
            records/safetensors.cpp records/shape.cpp records/job.cpp records/mesh.cpp
            rehearse/input/arithmetic.cpp rehearse/input/expansion.cpp rehearse/input/shell.cpp rehearse/input/slurm.cpp
            rehearse/data/example.cpp rehearse/data/fields.cpp rehearse/data/messages.cpp
            rehearse/data/printed.cpp rehearse/data/rows.cpp
            base/interruption.cpp base/process.cpp stacks/requirements.cpp
            base/standalone/channel.cpp base/standalone/reaper.cpp)
list(TRANSFORM sources PREPEND ../../)
add_executable(fuzzer fuzzer.cpp ${sources})
target_include_directories(fuzzer PRIVATE ../..)
target_compile_options(fuzzer PRIVATE -g1 -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer,address,undefined)
target_link_libraries(fuzzer PRIVATE fmt::fmt magic_enum::magic_enum nlohmann_json::nlohmann_json re2::re2 reproc++)
