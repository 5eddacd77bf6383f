find_package(rapidcheck REQUIRED)

# Test code runs once, and GoogleTest's macros take long to optimise.
add_compile_options(-O0)
add_compile_definitions(TUNEFORK_TESTS="${CMAKE_CURRENT_SOURCE_DIR}" TUNEFORK_UV="${TUNEFORK_UV}"
                        TUNEFORK_CMAKE="${CMAKE_COMMAND}")

function(tunefork_test_program name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE tunefork_audit tunefork_gate tunefork_rehearse tunefork_reports GTest::gmock_main pugixml::pugixml rapidcheck)
endfunction()

# Label `unit`: needs no stack. `stack`: needs the default one. `releases`: installs old ones.
function(tunefork_test name label)
  add_test(NAME ${name} COMMAND ${ARGN})
  set_tests_properties(${name} PROPERTIES LABELS ${label} TIMEOUT 1500)
endfunction()

tunefork_test_program(unit_test)
add_dependencies(unit_test tunefork)
tunefork_test(unit unit unit_test)

tunefork_test_program(stack_test)
add_dependencies(stack_test tunefork tunefork-conformance)

# Each adds its files to the two programs.
foreach(folder audit base ci cli docs drivers engine engine/kit fixtures gate judge records reference rehearse rehearse/data reports runners
               runners/mock_gpus runners/nccl stacks suites virtual)
  add_subdirectory(${folder})
endforeach()
