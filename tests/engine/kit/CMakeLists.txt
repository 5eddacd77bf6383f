target_sources(unit_test PRIVATE pack_test.cpp traces_test.cpp)
target_sources(stack_test PRIVATE record_test.cpp)
tunefork_test(kits stack stack_test --gtest_filter=Recording.*)
