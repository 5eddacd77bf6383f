target_sources(unit_test PRIVATE advice_test.cpp reports_test.cpp)
tunefork_test(page unit ${CMAKE_CURRENT_SOURCE_DIR}/page/run ${TUNEFORK_UV} $<TARGET_FILE:tunefork>)
target_sources(stack_test PRIVATE workarounds_test.cpp)
