target_sources(unit_test PRIVATE profiles_test.cpp space_test.cpp)
