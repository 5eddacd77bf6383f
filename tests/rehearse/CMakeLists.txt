target_sources(unit_test PRIVATE deepspeed_test.cpp defaults_test.cpp
                                 effects_test.cpp launch_test.cpp scaled_down_test.cpp scope_test.cpp shell_test.cpp)
target_sources(stack_test PRIVATE command_test.cpp)
# ci/nightly runs the rest.
tunefork_test(rehearse releases stack_test --gtest_filter=Rehearse.*)
