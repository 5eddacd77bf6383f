add_executable(tunefork list.cpp main.cpp report.cpp run.cpp)
target_link_libraries(tunefork PRIVATE tunefork_judge tunefork_reports tunefork_suites CLI11::CLI11)
target_compile_definitions(tunefork PRIVATE TUNEFORK_VERSION="${PROJECT_VERSION}")
add_dependencies(tunefork tunefork_programs)
# CLI11 is all templates, and parses one line a run.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)
