tunefork_library(audit USES engine EXCEPT confine/)

# Both run before, or inside, the user's programs, and so need no library but the system's.
add_executable(tunefork-confine confine/main.cpp confine/scratch_root.cpp)
target_link_options(tunefork-confine PRIVATE -static-libstdc++ -static-libgcc)
add_library(tunefork-preload MODULE confine/preload.c)
set_target_properties(tunefork-preload PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
target_link_options(tunefork-preload PRIVATE LINKER:--enable-new-dtags)

add_dependencies(tunefork_programs tunefork-confine tunefork-preload)
install(TARGETS tunefork-confine tunefork-preload DESTINATION bin)
