# include(tunefork/ci/TuneforkGate.cmake), after enable_testing(), gives a project this function:
#
#   tunefork_add_gate(NAME pins BASELINE S|RESULTS CANDIDATE S|RESULTS
#                     [PROFILE P] [CASES GLOB...] [DEVICES KIND] [WAIVERS FILE] [OPTIONS ...])
#
# The test fails on a regression, and also if tunefork cannot compare the two. It has the label `tunefork`.
# Relative paths start at the current source folder, and the reports go to NAME/ in the current build folder.
include_guard(GLOBAL)
find_program(TUNEFORK_COMMAND tunefork HINTS ${CMAKE_CURRENT_LIST_DIR}/.. REQUIRED)

function(tunefork_add_gate)
  cmake_parse_arguments(PARSE_ARGV 0 gate "" "NAME;BASELINE;CANDIDATE;PROFILE;DEVICES;WAIVERS" "CASES;OPTIONS")
  if(DEFINED gate_UNPARSED_ARGUMENTS OR gate_KEYWORDS_MISSING_VALUES)
    message(FATAL_ERROR "tunefork_add_gate: cannot use ${gate_UNPARSED_ARGUMENTS} ${gate_KEYWORDS_MISSING_VALUES}")
  endif()
  foreach(keyword NAME BASELINE CANDIDATE)
    if(NOT DEFINED gate_${keyword})
      message(FATAL_ERROR "tunefork_add_gate: ${keyword} is missing")
    endif()
  endforeach()

  set(options --out ${CMAKE_CURRENT_BINARY_DIR}/${gate_NAME} ${gate_OPTIONS})
  foreach(keyword BASELINE CANDIDATE PROFILE DEVICES WAIVERS)
    if(DEFINED gate_${keyword})
      string(TOLOWER ${keyword} flag)
      list(APPEND options --${flag} ${gate_${keyword}})
    endif()
  endforeach()
  foreach(glob IN LISTS gate_CASES)
    list(APPEND options --case ${glob})
  endforeach()
  add_test(NAME ${gate_NAME} COMMAND ${TUNEFORK_COMMAND} gate ${options} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(${gate_NAME} PROPERTIES LABELS tunefork TIMEOUT 14400 PROCESSORS 2)
endfunction()
