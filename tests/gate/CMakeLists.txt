target_sources(unit_test PRIVATE changes_test.cpp explore_test.cpp gate_test.cpp waivers_test.cpp)
target_sources(stack_test PRIVATE command_test.cpp explore_command_test.cpp reports_command_test.cpp)
tunefork_test(stored_results unit stack_test --gtest_filter=StoredResults.*)
tunefork_test(explore stack stack_test --gtest_filter=Exploring.*)
# ci/nightly runs the rest.
tunefork_test(gate releases stack_test --gtest_filter=GateCommand.*)
