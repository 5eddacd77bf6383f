tunefork_library(reference USES records PRIVATE torch_cpu)
