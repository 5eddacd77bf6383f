tunefork_library(records
  SOURCES files.cpp job.cpp job_json.cpp places.cpp results.cpp results_json.cpp trace.cpp waiver.cpp
  PUBLIC fmt::fmt
  PRIVATE nlohmann_json::nlohmann_json)
