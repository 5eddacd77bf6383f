# What the worker links too. It shares a process with the stack, so this may need no other library.
add_library(tunefork_standalone STATIC standalone/channel.cpp standalone/reaper.cpp)

tunefork_library(base EXCEPT standalone/
  PUBLIC tunefork_standalone fmt::fmt magic_enum::magic_enum nlohmann_json::nlohmann_json re2::re2 Threads::Threads
         yaml-cpp::yaml-cpp
  PRIVATE OpenSSL::Crypto pantor::inja reproc++)
# inja is all templates, and renders one file a run.
set_source_files_properties(template.cpp PROPERTIES COMPILE_OPTIONS -O0)
