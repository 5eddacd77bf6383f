target_sources(unit_test PRIVATE models_test.cpp reference_test.cpp)
