tunefork_library(reports
  SOURCES html.cpp junit.cpp markdown.cpp reports.cpp terminal.cpp wording.cpp
  PUBLIC tunefork_records
  PRIVATE pantor::inja pugixml::pugixml)
# inja is all templates, and renders one page a run.
set_source_files_properties(html.cpp PROPERTIES COMPILE_OPTIONS -O0)
