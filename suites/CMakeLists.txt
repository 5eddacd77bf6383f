tunefork_library(suites USES fixtures)
# Tables are data that is read once; optimising them takes longer than they will ever run.
target_compile_options(tunefork_suites PRIVATE -O0)
set_source_files_properties(space/rules.cpp space/pairs.cpp PROPERTIES COMPILE_OPTIONS -O1)  # these search
