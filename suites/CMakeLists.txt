set(suites fabric models loss accumulation data_parallel lora prompt_tuning classification last_batch optimizer
           precision checkpoint evaluation vocabulary sharding placement incidents architectures trl)
list(TRANSFORM suites REPLACE "(.+)" "tables/\\1.cpp" OUTPUT_VARIABLE tables)

tunefork_library(suites
  SOURCES bench.cpp campaign.cpp features.cpp job_plan.cpp obstacles.cpp profiles.cpp shards.cpp
          shared_jobs.cpp support.cpp tiny_model.cpp tiny_model_faults.cpp tiny_model_jobs.cpp
  PUBLIC tunefork_runners
  PRIVATE tunefork_judge tunefork_tables nlohmann_json::nlohmann_json re2::re2)
tunefork_library(tables SOURCES table.cpp ${tables} PUBLIC tunefork_fixtures)
# Tables are data that is read once; optimising them takes longer than they will ever run.
target_compile_options(tunefork_tables PRIVATE -O0)

add_executable(tunefork-conformance conformance_test.cpp)
target_link_libraries(tunefork-conformance PRIVATE tunefork_reports tunefork_suites GTest::gtest)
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
foreach(suite ${suites})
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
