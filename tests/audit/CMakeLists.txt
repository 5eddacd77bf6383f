target_sources(stack_test PRIVATE programs_test.cpp)
# ci/nightly runs the rest.
tunefork_test(audit stack stack_test --gtest_filter=AuditQuick/*:Audit.*)
