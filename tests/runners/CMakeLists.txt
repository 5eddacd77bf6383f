target_sources(unit_test PRIVATE calls_test.cpp gpus_test.cpp)
target_sources(stack_test PRIVATE interruption_test.cpp runner_test.cpp)
tunefork_test(runner stack stack_test --gtest_filter=Ranks.*:Worker.*:Venv.*)
tunefork_test(signals stack stack_test --gtest_filter=Signals.*)
