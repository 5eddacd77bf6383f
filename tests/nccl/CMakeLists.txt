add_executable(tunefork-collectives-faulty faulty_main.cpp)
target_link_libraries(tunefork-collectives-faulty PRIVATE tunefork_collectives)

add_executable(collectives_test oracle_test.cpp program_test.cpp)
target_link_libraries(collectives_test
  PRIVATE tunefork_collectives nlohmann_json::nlohmann_json GTest::gtest_main)
add_dependencies(collectives_test tunefork-collectives-mpi tunefork-collectives-faulty)

set(nccl_program "")
set(simulated_program "")
if(TARGET tunefork-collectives-nccl)
  add_executable(tunefork-collectives-simulated simulated_nccl.cpp)
  target_link_libraries(tunefork-collectives-simulated PRIVATE tunefork_nccl_main)
  add_dependencies(collectives_test tunefork-collectives-nccl tunefork-collectives-simulated)
  set(nccl_program $<TARGET_FILE:tunefork-collectives-nccl>)
  set(simulated_program $<TARGET_FILE:tunefork-collectives-simulated>)
endif()
target_compile_definitions(collectives_test PRIVATE
  MPIEXEC="${MPIEXEC_EXECUTABLE}"
  MPI_PROGRAM="$<TARGET_FILE:tunefork-collectives-mpi>"
  FAULTY_PROGRAM="$<TARGET_FILE:tunefork-collectives-faulty>"
  NCCL_PROGRAM="${nccl_program}"
  SIMULATED_PROGRAM="${simulated_program}")

add_test(NAME collectives COMMAND collectives_test)
set_tests_properties(collectives PROPERTIES LABELS unit TIMEOUT 300 PROCESSORS 2)
