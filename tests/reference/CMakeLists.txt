target_sources(unit_test PRIVATE reference_test.cpp)
