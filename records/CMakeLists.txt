tunefork_library(records
  SOURCES changes.cpp files.cpp growing_file.cpp job.cpp job_json.cpp older_results.cpp places.cpp refusal.cpp
          results.cpp results_json.cpp sha256.cpp spool.cpp text.cpp trace.cpp verdict_change.cpp waiver.cpp waiver_coverage.cpp
  PUBLIC fmt::fmt
  PRIVATE nlohmann_json::nlohmann_json OpenSSL::Crypto re2::re2)

tunefork_library(template SOURCES template.cpp PUBLIC tunefork_records nlohmann_json::nlohmann_json PRIVATE pantor::inja re2::re2)
# inja is all templates, and renders one file a run.
set_source_files_properties(template.cpp PROPERTIES COMPILE_OPTIONS -O0)
