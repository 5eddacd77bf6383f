tunefork_library(kit
  SOURCES judge.cpp kit.cpp pack.cpp traces.cpp
  PUBLIC tunefork_suites
  PRIVATE tunefork_gate tunefork_judge nlohmann_json::nlohmann_json re2::re2)
target_compile_definitions(tunefork_kit PRIVATE TUNEFORK_VERSION="${PROJECT_VERSION}")
