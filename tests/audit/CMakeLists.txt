target_sources(unit_test PRIVATE confinement_test.cpp documents_test.cpp)
target_sources(stack_test PRIVATE command_test.cpp programs_test.cpp)
# ci/nightly runs the rest.
tunefork_test(audit stack stack_test --gtest_filter=AuditQuick/*:Audit.*)
