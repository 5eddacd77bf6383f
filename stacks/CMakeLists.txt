tunefork_library(stacks USES records)
target_compile_definitions(tunefork_stacks PRIVATE TUNEFORK_UV="$<${remembered}:${TUNEFORK_UV}>")
