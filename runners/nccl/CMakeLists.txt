add_library(tunefork_collectives STATIC
  harness.cpp mpi_transport.cpp operation.cpp oracle.cpp program.cpp world.cpp)
target_link_libraries(tunefork_collectives
  PUBLIC MPI::MPI_CXX fmt::fmt Threads::Threads
  PRIVATE nlohmann_json::nlohmann_json)
# Some mpi.h bring in the C++ bindings, which are unused and slow to compile.
target_compile_definitions(tunefork_collectives PUBLIC MPICH_SKIP_MPICXX OMPI_SKIP_MPICXX)

add_executable(tunefork-collectives-mpi mpi_main.cpp)
target_link_libraries(tunefork-collectives-mpi PRIVATE tunefork_collectives)

include(${CMAKE_CURRENT_SOURCE_DIR}/find_nccl.cmake)
if(TARGET tunefork_nccl)
  # An object of its own, so that the tests can link the same code to a simulated CUDA and NCCL.
  add_library(tunefork_nccl_main OBJECT nccl_main.cpp)
  target_link_libraries(tunefork_nccl_main PUBLIC tunefork_collectives tunefork_nccl_headers)

  add_executable(tunefork-collectives-nccl)
  target_link_libraries(tunefork-collectives-nccl PRIVATE tunefork_nccl_main tunefork_nccl)
  set_target_properties(tunefork-collectives-nccl PROPERTIES INSTALL_RPATH ${links})
endif()
