add_executable(tunefork-benchmark main.cpp workload.cpp)
target_link_libraries(tunefork-benchmark PRIVATE tunefork_engine)
target_compile_definitions(tunefork-benchmark PRIVATE TUNEFORK_BENCHMARKS="${CMAKE_CURRENT_SOURCE_DIR}")
add_dependencies(tunefork-benchmark tunefork_programs)
