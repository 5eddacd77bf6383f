find_package(rapidcheck REQUIRED)

# Test code runs once, and GoogleTest's macros take long to optimise.
add_compile_options(-O0)
add_compile_definitions(TUNEFORK_TESTS="${CMAKE_CURRENT_SOURCE_DIR}" TUNEFORK_UV="${TUNEFORK_UV}"
                        TUNEFORK_CMAKE="${CMAKE_COMMAND}")

function(tunefork_test_program name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE tunefork_gate tunefork_judge tunefork_kit tunefork_rehearse tunefork_reports GTest::gmock_main
                                        pugixml::pugixml rapidcheck yaml-cpp::yaml-cpp)
endfunction()

# Label `unit`: needs no stack. `stack`: needs the default one. `releases`: installs old ones.
function(tunefork_test name label)
  add_test(NAME ${name} COMMAND ${ARGN})
  set_tests_properties(${name} PROPERTIES LABELS ${label} TIMEOUT 1500)
endfunction()

tunefork_test_program(unit_test fixtures_test.cpp manual_test.cpp records_test.cpp
                                reference_test.cpp reports_test.cpp stored_test.cpp)
add_dependencies(unit_test tunefork)
tunefork_test(unit unit unit_test)
add_subdirectory(nccl)

tunefork_test_program(stack_test ci_test.cpp command_test.cpp faults_test.cpp interruption_test.cpp known_answers_test.cpp
                                 runner_test.cpp seeds_test.cpp surroundings_test.cpp virtual/virtual_test.cpp)
add_dependencies(stack_test tunefork tunefork-conformance)
tunefork_test(command stack stack_test --gtest_filter=Command.*:Conformance.*)
tunefork_test(other_projects unit stack_test --gtest_filter=OtherProjects.*)
tunefork_test(page unit ${CMAKE_CURRENT_SOURCE_DIR}/page/run ${TUNEFORK_UV} $<TARGET_FILE:tunefork>)
tunefork_test(runner stack stack_test --gtest_filter=Ranks.*:Worker.*:Venv.*)
tunefork_test(signals stack stack_test --gtest_filter=Signals.*)
tunefork_test(surroundings stack stack_test --gtest_filter=Mounts.*:SilentRegistry.*)
tunefork_test(planted_faults stack stack_test --gtest_filter=Faults*)
tunefork_test(virtual_gpus stack stack_test --gtest_filter=VirtualGpus.*)
# ci/nightly runs the rest of these two.
tunefork_test(seeds stack stack_test --gtest_filter=Seeds.*InASample)
tunefork_test(known_answers releases stack_test --gtest_filter=*/cpu_4_46_2:*/cpu_4_56_2:*/virtual_4_46_3)

# Each adds its files to the two programs.
foreach(folder gate judge kit mock_gpus machine rehearse rehearse/data stacks suites)
  add_subdirectory(${folder})
endforeach()
