add_executable(tunefork-collectives-faulty faulty_main.cpp)
target_link_libraries(tunefork-collectives-faulty PRIVATE tunefork_collectives)

add_executable(collectives_test native_test.cpp oracle_test.cpp program_test.cpp)
target_link_libraries(collectives_test
  PRIVATE tunefork_collectives tunefork_runners nlohmann_json::nlohmann_json GTest::gmock_main)
add_dependencies(collectives_test tunefork-collectives-mpi tunefork-collectives-nccl tunefork-collectives-faulty)

# The simulation is compiled against the real headers, so running on it checks the program's own declarations.
find_package(CUDAToolkit 12 QUIET)
find_path(NCCL_INCLUDE_DIR nccl.h HINTS ${NCCL_ROOT} $ENV{NCCL_ROOT} ${CUDAToolkit_INCLUDE_DIRS} PATH_SUFFIXES include)
set(simulated_library "")
if(CUDAToolkit_FOUND AND NCCL_INCLUDE_DIR)
  add_library(simulated_nccl MODULE simulated_nccl.cpp)
  set_target_properties(simulated_nccl PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1)
  target_link_libraries(simulated_nccl PRIVATE MPI::MPI_CXX)
  # Last, since a distribution's folder also holds C and C++ headers that would shadow the compiler's.
  foreach(folder IN LISTS NCCL_INCLUDE_DIR CUDAToolkit_INCLUDE_DIRS)
    target_compile_options(simulated_nccl PRIVATE "-idirafter${folder}")
  endforeach()
  add_dependencies(collectives_test simulated_nccl)
  set(simulated_library $<TARGET_FILE:simulated_nccl>)
endif()
target_compile_definitions(collectives_test PRIVATE
  MPIEXEC="${MPIEXEC_EXECUTABLE}"
  MPI_PROGRAM="$<TARGET_FILE:tunefork-collectives-mpi>"
  FAULTY_PROGRAM="$<TARGET_FILE:tunefork-collectives-faulty>"
  NCCL_PROGRAM="$<TARGET_FILE:tunefork-collectives-nccl>"
  OTHER_LIBRARY="$<TARGET_FILE:fmt::fmt>"
  SIMULATED_LIBRARY="${simulated_library}")

add_test(NAME collectives COMMAND collectives_test)
set_tests_properties(collectives PROPERTIES LABELS unit TIMEOUT 300 PROCESSORS 2)
