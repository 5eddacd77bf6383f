add_library(tunefork_channel STATIC worker/channel.cpp worker/warden.cpp)

# Shares a process with the stack, so it may bring in no library that the stack could also load.
add_executable(tunefork-worker worker/child.cpp worker/interpreter.cpp worker/main.cpp)
target_link_libraries(tunefork-worker PRIVATE tunefork_channel ${CMAKE_DL_LIBS})
target_link_options(tunefork-worker PRIVATE -static-libstdc++ -static-libgcc LINKER:--exclude-libs,ALL)
# An RPATH would be inherited by the stack's libraries; a RUNPATH is not.
target_link_options(tunefork-worker PRIVATE LINKER:--enable-new-dtags)

tunefork_library(process SOURCES interruption.cpp process.cpp PUBLIC tunefork_records tunefork_channel PRIVATE reproc++)

add_executable(tunefork-rank ranks/main.cpp)
# MPI comes first, because another library's folder of headers may hold the mpi.h of another MPI.
target_link_libraries(tunefork-rank PRIVATE MPI::MPI_CXX tunefork_channel tunefork_process)

add_subdirectory(nccl)

tunefork_library(runners
  SOURCES cache.cpp cache_contents.cpp gpu_check.cpp gpus.cpp greeting.cpp host.cpp native.cpp nvidia_smi.cpp
          runner.cpp virtual/build.cpp
          ranks/endings.cpp ranks/pool.cpp ranks/seating.cpp
          stacks/cpu_torch.cpp stacks/extras.cpp stacks/forms.cpp stacks/installers.cpp stacks/late_builds.cpp
          stacks/locks.cpp
          stacks/poetry.cpp stacks/provenance.cpp stacks/provision.cpp stacks/pyproject.cpp stacks/recipe.cpp
          stacks/releases.cpp stacks/request.cpp stacks/requirements.cpp stacks/resolution.cpp stacks/stack.cpp
          stacks/toml.cpp stacks/uv_project.cpp
  PUBLIC tunefork_fixtures tunefork_channel tunefork_process Threads::Threads
  PRIVATE nlohmann_json::nlohmann_json re2::re2)
option(TUNEFORK_REMEMBER_TOOLS "Use this build's g++, mpiexec and uv at run time; a package brings its own" ON)
if(TUNEFORK_REMEMBER_TOOLS)
  target_compile_definitions(tunefork_runners PRIVATE
    TUNEFORK_COMPILER="${CMAKE_CXX_COMPILER}" TUNEFORK_MPIEXEC="${MPIEXEC_EXECUTABLE}" TUNEFORK_UV="${TUNEFORK_UV}")
else()
  target_compile_definitions(tunefork_runners PRIVATE TUNEFORK_COMPILER="" TUNEFORK_MPIEXEC="" TUNEFORK_UV="")
endif()

# What a Runner starts.
add_custom_target(tunefork_programs)
add_dependencies(tunefork_programs tunefork-worker tunefork-rank tunefork-collectives-mpi tunefork-collectives-nccl)
install(TARGETS tunefork-worker tunefork-rank tunefork-collectives-mpi tunefork-collectives-nccl)
