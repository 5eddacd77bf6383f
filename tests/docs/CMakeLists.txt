target_sources(unit_test PRIVATE manual_test.cpp)
