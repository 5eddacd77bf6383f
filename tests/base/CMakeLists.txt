target_sources(unit_test PRIVATE host_test.cpp)
