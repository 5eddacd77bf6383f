tunefork_library(suites USES fixtures)
# Tables are data that is read once; optimising them takes longer than they will ever run.
target_compile_options(tunefork_suites PRIVATE -O0)
