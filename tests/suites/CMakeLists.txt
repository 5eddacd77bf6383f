target_sources(unit_test PRIVATE devices_test.cpp job_plan_test.cpp profiles_test.cpp shrinking_test.cpp specimens_test.cpp support_test.cpp)
target_sources(stack_test PRIVATE spoiled_stack_test.cpp)
tunefork_test(spoiled_stack stack stack_test --gtest_filter=SpoiledStack.*)
