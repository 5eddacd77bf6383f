# tunefork_library(NAME [USES FOLDER...] [EXCEPT FILE...] [PUBLIC LIBRARY...] [PRIVATE LIBRARY...])
#
# Makes tunefork_NAME of every .cpp file under the current folder, but for those that EXCEPT names or starts the
# paths of. They may include headers only of their own folder, of the folders in USES, and of what those use.
function(tunefork_library name)
  cmake_parse_arguments(PARSE_ARGV 1 library "" "" "USES;EXCEPT;PUBLIC;PRIVATE")
  file(GLOB_RECURSE sources RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp *.h)
  foreach(start ${library_EXCEPT})
    list(FILTER sources EXCLUDE REGEX "^${start}")
  endforeach()

  set(allowed ${name})
  foreach(used ${library_USES})
    get_target_property(its tunefork_${used} TUNEFORK_FOLDERS)
    list(APPEND allowed ${its})
  endforeach()
  list(REMOVE_DUPLICATES allowed)
  list(JOIN allowed "|" pattern)
  foreach(source ${sources})
    file(STRINGS ${source} includes REGEX "^#include \"")
    list(FILTER includes EXCLUDE REGEX "\"(${pattern})/")
    if(includes)
      message(SEND_ERROR "${name}/${source} has ${includes}, and may use only ${pattern}")
    endif()
    # A folder's time changes as a file is added. Unlike CONFIGURE_DEPENDS, that leaves ninja no work on other runs.
    get_filename_component(folder ${CMAKE_CURRENT_SOURCE_DIR}/${source} DIRECTORY)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${folder})
  endforeach()

  list(TRANSFORM library_USES PREPEND tunefork_)
  add_library(tunefork_${name} STATIC ${sources})
  set_target_properties(tunefork_${name} PROPERTIES TUNEFORK_FOLDERS "${allowed}")
  target_link_libraries(tunefork_${name} PUBLIC ${library_USES} ${library_PUBLIC} PRIVATE ${library_PRIVATE})
endfunction()
