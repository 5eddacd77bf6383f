target_sources(unit_test PRIVATE devices_test.cpp job_plan_test.cpp support_test.cpp tiny_model_test.cpp)
target_sources(stack_test PRIVATE second_oracle_test.cpp shrinking_test.cpp spoiled_stack_test.cpp)
tunefork_test(spoiled_stack stack stack_test --gtest_filter=SpoiledStack.*)
tunefork_test(second_oracle stack stack_test --gtest_filter=SecondOracle.*:Shrinking.*)
