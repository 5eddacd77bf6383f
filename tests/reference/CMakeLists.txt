target_sources(unit_test PRIVATE alignment_test.cpp descent_test.cpp reference_test.cpp)
