target_sources(stack_test PRIVATE ci_test.cpp)
tunefork_test(other_projects unit stack_test --gtest_filter=OtherProjects.*)
