target_sources(stack_test PRIVATE command_test.cpp surroundings_test.cpp)
tunefork_test(command stack stack_test --gtest_filter=Command.*:Conformance.*)
tunefork_test(surroundings stack stack_test --gtest_filter=Mounts.*:SilentRegistry.*)
