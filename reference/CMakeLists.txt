tunefork_library(reference
  SOURCES bert.cpp checkpoint.cpp falcon.cpp gpt.cpp layers.cpp llama.cpp model.cpp optimizer.cpp oracle.cpp
  PUBLIC tunefork_fixtures
  PRIVATE torch_cpu)
# As one unit, since libtorch's headers take far longer than the code.
set_target_properties(tunefork_reference PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
