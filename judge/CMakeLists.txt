tunefork_library(judge USES fixtures)
