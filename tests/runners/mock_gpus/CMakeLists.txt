target_sources(stack_test PRIVATE one_gpu_test.cpp)
tunefork_test(mock_gpus stack stack_test --gtest_filter=OneGpu.*)
