target_sources(unit_test PRIVATE gpu_errors_test.cpp judge_test.cpp kernels_test.cpp memo_test.cpp)
target_sources(stack_test PRIVATE broken_stacks_test.cpp evidence_test.cpp kernel_evidence_test.cpp)
tunefork_test(broken_stacks stack stack_test --gtest_filter=BrokenStack.*)
tunefork_test(evidence stack stack_test --gtest_filter=Evidence*)
