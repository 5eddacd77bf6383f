tunefork_library(rehearse USES engine reports)
