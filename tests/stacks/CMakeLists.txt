target_sources(unit_test PRIVATE projects_test.cpp requirements_test.cpp secrets_test.cpp stacks_test.cpp)
target_sources(stack_test PRIVATE late_builds_test.cpp resolution_test.cpp)
# ci/nightly runs the rest.
tunefork_test(pins stack stack_test --gtest_filter=LateBuilds.*:PinsOnAnIndex.*:PinsOfAStack.*:PrintedSecrets.*)
