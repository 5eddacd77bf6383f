tunefork_library(reference
  SOURCES bert.cpp checkpoint.cpp falcon.cpp gpt.cpp layers.cpp llama.cpp mixtral.cpp model.cpp optimizer.cpp
          oracle.cpp own_model.cpp
  PUBLIC tunefork_fixtures
  PRIVATE torch_cpu)
