add_executable(tunefork bisect.cpp cache.cpp colour.cpp completion.cpp gate.cpp kit.cpp list.cpp main.cpp options.cpp
                        recommend.cpp recorder.cpp report.cpp report_lock.cpp rehearse.cpp replay.cpp repro.cpp
                        reproduction.cpp run.cpp waivers.cpp)
target_link_libraries(tunefork PRIVATE tunefork_gate tunefork_judge tunefork_kit tunefork_rehearse tunefork_reports CLI11::CLI11 re2::re2)
target_compile_definitions(tunefork PRIVATE TUNEFORK_VERSION="${PROJECT_VERSION}")
add_dependencies(tunefork tunefork_programs)
install(TARGETS tunefork)
# CLI11 is all templates, and parses one line a run.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)
