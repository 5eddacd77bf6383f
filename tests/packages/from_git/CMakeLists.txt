# A project that builds tunefork from a git URL: -DURL=... -DCOMMIT=...
cmake_minimum_required(VERSION 3.25)
project(from_git LANGUAGES C CXX)
include(FetchContent)
FetchContent_Declare(tunefork GIT_REPOSITORY ${URL} GIT_TAG ${COMMIT})
FetchContent_MakeAvailable(tunefork)
