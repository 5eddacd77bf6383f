tunefork_library(records USES base)
