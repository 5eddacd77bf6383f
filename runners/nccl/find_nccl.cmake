# Defines the targets tunefork_nccl_headers and tunefork_nccl if NCCL and the CUDA runtime are found, and says
# why if not.
# CUDAToolkit_ROOT and NCCL_ROOT, as variables or in the environment, point to unusual places.

option(TUNEFORK_NCCL "Build the native NCCL checks if NCCL and the CUDA runtime are found" ON)
if(NOT TUNEFORK_NCCL)
  return()
endif()

find_package(CUDAToolkit 11 QUIET)
if(NOT CUDAToolkit_FOUND OR NOT CUDA_cudart_LIBRARY)
  message(STATUS "No CUDA toolkit 11 or later: tunefork-collectives-nccl will not be built")
  return()
endif()

find_path(NCCL_INCLUDE_DIR nccl.h
  HINTS ${NCCL_ROOT} $ENV{NCCL_ROOT} ${CUDAToolkit_INCLUDE_DIRS} PATH_SUFFIXES include)
# Beside the header first, so that both come from the same installation.
find_library(NCCL_LIBRARY NAMES nccl libnccl.so.2 NAMES_PER_DIR
  HINTS ${NCCL_INCLUDE_DIR}/.. ${CUDAToolkit_LIBRARY_DIR} PATH_SUFFIXES lib lib64)
if(NOT NCCL_INCLUDE_DIR OR NOT NCCL_LIBRARY)
  message(STATUS "No NCCL: tunefork-collectives-nccl will not be built")
  return()
endif()

# Nonblocking communicators came with 2.14.
file(STRINGS ${NCCL_INCLUDE_DIR}/nccl.h nccl_version REGEX "^#define NCCL_VERSION_CODE ")
string(REGEX MATCH "[0-9]+" nccl_version "${nccl_version}")
if(NOT nccl_version GREATER_EQUAL 21400)
  message(STATUS "NCCL '${nccl_version}' is older than 21400: tunefork-collectives-nccl will not be built")
  return()
endif()

# Distributions put CUDA and NCCL beside their own C and C++ libraries, which must not shadow those of a
# compiler that has its own sysroot. So the headers are searched last, and the libraries are reached through
# a folder of links, which keeps their real folder off the link line and the run path.
add_library(tunefork_nccl_headers INTERFACE)
foreach(folder IN LISTS NCCL_INCLUDE_DIR CUDAToolkit_INCLUDE_DIRS)
  target_compile_options(tunefork_nccl_headers INTERFACE "-idirafter${folder}")
endforeach()

add_library(tunefork_nccl INTERFACE)
set(links ${CMAKE_CURRENT_BINARY_DIR}/cuda-libraries)
file(MAKE_DIRECTORY ${links})
foreach(library IN ITEMS ${NCCL_LIBRARY} ${CUDA_cudart_LIBRARY})
  # The loader asks for the versioned name.
  file(GLOB versions ${library}*)
  foreach(version IN LISTS versions)
    cmake_path(GET version FILENAME name)
    file(CREATE_LINK ${version} ${links}/${name} SYMBOLIC)
  endforeach()
  cmake_path(GET library FILENAME name)
  target_link_libraries(tunefork_nccl INTERFACE ${links}/${name})
endforeach()
message(STATUS "Building tunefork-collectives-nccl with CUDA ${CUDAToolkit_VERSION} and ${NCCL_LIBRARY}")
