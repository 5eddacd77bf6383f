target_sources(stack_test PRIVATE virtual_test.cpp)
tunefork_test(virtual_gpus stack stack_test --gtest_filter=VirtualGpus.*)
