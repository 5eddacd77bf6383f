target_sources(unit_test PRIVATE chance_test.cpp crashes_test.cpp gpu_errors_test.cpp judge_test.cpp kernels_test.cpp memo_test.cpp)
target_sources(stack_test PRIVATE broken_stacks_test.cpp evidence_test.cpp faults_test.cpp kernel_evidence_test.cpp
                                  known_answers_test.cpp seeds_test.cpp)
tunefork_test(broken_stacks stack stack_test --gtest_filter=BrokenStack.*)
tunefork_test(evidence stack stack_test --gtest_filter=Evidence*)
tunefork_test(planted_faults stack stack_test --gtest_filter=Faults*)
# ci/nightly runs the rest of these two.
tunefork_test(seeds stack stack_test --gtest_filter=Seeds.*InASample)
tunefork_test(known_answers releases stack_test --gtest_filter=*/cpu_4_46_2:*/cpu_4_56_2:*/virtual_4_46_3)
