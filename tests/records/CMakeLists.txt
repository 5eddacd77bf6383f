target_sources(unit_test PRIVATE mesh_test.cpp records_test.cpp settings_test.cpp stored_test.cpp)
