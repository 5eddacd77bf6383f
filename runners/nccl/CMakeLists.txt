add_library(tunefork_collectives STATIC
  harness.cpp mpi_transport.cpp operation.cpp oracle.cpp program.cpp world.cpp)
target_link_libraries(tunefork_collectives
  PUBLIC MPI::MPI_CXX fmt::fmt Threads::Threads
  PRIVATE nlohmann_json::nlohmann_json)
# Some mpi.h bring in the C++ bindings, which are unused and slow to compile.
target_compile_definitions(tunefork_collectives PUBLIC MPICH_SKIP_MPICXX OMPI_SKIP_MPICXX)

add_executable(tunefork-collectives-mpi mpi_main.cpp)
target_link_libraries(tunefork-collectives-mpi PRIVATE tunefork_collectives)

add_executable(tunefork-collectives-nccl libraries.cpp nccl_main.cpp)
target_link_libraries(tunefork-collectives-nccl PRIVATE tunefork_collectives ${CMAKE_DL_LIBS})
