file(GLOB sources *.cpp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS .)
add_executable(tunefork ${sources})
target_link_libraries(tunefork PRIVATE tunefork_audit tunefork_gate tunefork_rehearse tunefork_reports CLI11::CLI11)
target_compile_definitions(tunefork PRIVATE TUNEFORK_VERSION="${PROJECT_VERSION}")
add_dependencies(tunefork tunefork_programs)
install(TARGETS tunefork)
# CLI11 is all templates, and parses one line a run.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)
