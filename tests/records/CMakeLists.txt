target_sources(unit_test PRIVATE records_test.cpp settings_test.cpp stored_test.cpp)
