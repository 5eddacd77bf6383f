tunefork_library(engine USES judge runners suites EXCEPT conformance_test.cpp)
target_compile_definitions(tunefork_engine PRIVATE TUNEFORK_VERSION="${PROJECT_VERSION}")

add_executable(tunefork-conformance conformance_test.cpp)
target_link_libraries(tunefork-conformance PRIVATE tunefork_reports tunefork_engine GTest::gtest)
add_dependencies(tunefork-conformance tunefork_programs)

set(TUNEFORK_STACK "" CACHE STRING "The stack that ctest judges, as --stack takes it; empty is the default stack")
set(TUNEFORK_PROFILE smoke CACHE STRING "smoke, standard or full")
set(TUNEFORK_DEVICES auto CACHE STRING "auto, cuda, virtual or cpu")
set(TUNEFORK_WAIVERS "" CACHE FILEPATH "A waiver file")
set(TUNEFORK_GPUS_PER_TEST 0 CACHE STRING "GPUs that each suite asks ctest for; 0 asks for none")

set(configured "")
foreach(option STACK PROFILE DEVICES WAIVERS)
  list(APPEND configured "TUNEFORK_${option}_CONFIGURED=${TUNEFORK_${option}}")
endforeach()

# One test a suite: one a case would import the stack hundreds of times.
file(GLOB tables ../suites/tables/*.cpp)
foreach(table ${tables})
  get_filename_component(suite ${table} NAME_WE)
  add_test(NAME conformance.${suite} COMMAND tunefork-conformance)
  set_tests_properties(conformance.${suite} PROPERTIES
    LABELS "conformance;${suite}" TIMEOUT 14400 PROCESSORS 2 ENVIRONMENT "TUNEFORK_SUITE=${suite};${configured}")
  if(suite MATCHES "^(architectures|trl)$" AND NOT TUNEFORK_PROFILE STREQUAL full)
    set_tests_properties(conformance.${suite} PROPERTIES SKIP_RETURN_CODE 77)
  endif()
  if(TUNEFORK_GPUS_PER_TEST GREATER 0)
    set_tests_properties(conformance.${suite} PROPERTIES RESOURCE_GROUPS "${TUNEFORK_GPUS_PER_TEST},gpus:1")
    set_property(TEST conformance.${suite} APPEND PROPERTY LABELS gpu)
  endif()
endforeach()
