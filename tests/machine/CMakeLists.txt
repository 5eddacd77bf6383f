target_sources(unit_test PRIVATE gpus_test.cpp host_test.cpp)
