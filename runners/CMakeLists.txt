tunefork_library(runners USES fixtures stacks EXCEPT nccl/ ranks/main.cpp worker/)
target_compile_definitions(tunefork_runners PRIVATE TUNEFORK_COMPILER="$<${remembered}:${CMAKE_CXX_COMPILER}>"
                                                    TUNEFORK_MPIEXEC="$<${remembered}:${MPIEXEC_EXECUTABLE}>")

# Shares a process with the stack, so it may bring in no library that the stack could also load.
add_executable(tunefork-worker worker/child.cpp worker/heap.cpp worker/interpreter.cpp worker/main.cpp)
target_link_libraries(tunefork-worker PRIVATE tunefork_standalone ${CMAKE_DL_LIBS})
target_link_options(tunefork-worker PRIVATE -static-libstdc++ -static-libgcc LINKER:--exclude-libs,ALL)
# An RPATH would be inherited by the stack's libraries; a RUNPATH is not.
target_link_options(tunefork-worker PRIVATE LINKER:--enable-new-dtags)

add_executable(tunefork-rank ranks/main.cpp)
# MPI comes first, because another library's folder of headers may hold the mpi.h of another MPI.
target_link_libraries(tunefork-rank PRIVATE MPI::MPI_CXX tunefork_base)

add_subdirectory(nccl)

# What a Runner starts.
add_custom_target(tunefork_programs)
add_dependencies(tunefork_programs tunefork-worker tunefork-rank tunefork-collectives-mpi tunefork-collectives-nccl)
install(TARGETS tunefork-worker tunefork-rank tunefork-collectives-mpi tunefork-collectives-nccl)
