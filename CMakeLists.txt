cmake_minimum_required(VERSION 3.25)
project(tunefork VERSION 0.1.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(MPI_CXX_SKIP_MPICXX ON)

option(TUNEFORK_TESTS "Build tunefork's own tests and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(TUNEFORK_REMEMBER_TOOLS "Use this build's g++, mpiexec and uv at run time; a package brings its own" ON)

find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(GTest REQUIRED)
find_package(inja REQUIRED)
find_package(magic_enum REQUIRED)
find_package(MPI REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(pugixml REQUIRED)
find_package(re2 REQUIRED)
find_package(reproc++ REQUIRED)
find_package(Threads REQUIRED)
find_package(Torch REQUIRED)
find_package(yaml-cpp REQUIRED)
find_program(TUNEFORK_UV uv REQUIRED)

include_directories(${PROJECT_SOURCE_DIR})
# Cases are written with designated initializers, which leave fields out on purpose.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)
# An RPATH comes before LD_LIBRARY_PATH, which in a training image leads to another libtorch and another MPI.
add_link_options(LINKER:--disable-new-dtags)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
# CMake would pad a build's own path with empty entries, which the loader takes for the working folder.
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)

option(TUNEFORK_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
if(TUNEFORK_SANITIZE)
  # Not what shares a process with a stack or a user's program, nor what runs in namespaces of its own,
  # where LeakSanitizer does not work.
  string(JOIN "$<SEMICOLON>" spared tunefork-worker tunefork_standalone tunefork-preload tunefork-confine)
  set(sanitized "$<NOT:$<IN_LIST:$<TARGET_PROPERTY:NAME>,${spared}>>")
  add_compile_options(-g1 "$<${sanitized}:-fsanitize=address,undefined>" -fno-sanitize-recover=all)
  add_link_options("$<${sanitized}:-fsanitize=address,undefined>")
endif()

include(library.cmake)
set(remembered "$<BOOL:${TUNEFORK_REMEMBER_TOOLS}>")

# The programs look for drivers, templates and stack files in ../share/tunefork.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/tunefork)
set(resources cli drivers fixtures gate rehearse reports stacks)
foreach(folder ${resources})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${folder} ${PROJECT_BINARY_DIR}/share/tunefork/${folder} SYMBOLIC)
endforeach()
install(DIRECTORY ${resources} DESTINATION share/tunefork
        REGEX "[.](cpp|h|cmake)$|CMakeLists.txt|__pycache__|/reports/history" EXCLUDE)
# The virtual GPUs are compiled on the user's machine, for the stack's torch.
install(DIRECTORY drivers/virtual/backend DESTINATION share/tunefork/drivers/virtual)
install(FILES runners/virtual DESTINATION share/tunefork/runners)  # a link, for the path of release 0.1.0
install(DIRECTORY docs/ DESTINATION share/doc/tunefork/docs)
install(FILES LICENSE README.md DESTINATION share/doc/tunefork)
install(FILES cli/completion/bash DESTINATION share/bash-completion/completions RENAME tunefork)

enable_testing()
foreach(folder base records reference fixtures stacks runners judge suites reports engine gate rehearse audit cli)
  add_subdirectory(${folder})
endforeach()
if(TUNEFORK_TESTS)
  add_subdirectory(benchmarks)
  add_subdirectory(tests)
endif()
