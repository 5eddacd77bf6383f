tunefork_library(gate USES engine)
