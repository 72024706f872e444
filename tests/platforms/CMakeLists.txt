# What `make check-platforms` builds for each platform: the core without CUDA, and its tests.
cmake_minimum_required(VERSION 3.24)
project(leanboost_platforms LANGUAGES CXX)

set(LEANBOOST_CUDA OFF CACHE STRING "")
set(LEANBOOST_GTEST_SOURCE /usr/src/googletest CACHE PATH "GoogleTest's sources")
set(BUILD_GMOCK OFF CACHE BOOL "")
add_subdirectory(../../core core)
add_subdirectory(${LEANBOOST_GTEST_SOURCE} googletest EXCLUDE_FROM_ALL)

# Those that need no emulated GPU.
set(tests fit input model model_size reference system)
list(TRANSFORM tests REPLACE "(.+)" "../cpp/\\1_test.cpp")
add_executable(portable_test ${tests})
target_compile_options(portable_test PRIVATE -O0 $<$<BOOL:${MINGW}>:-Wa,-mbig-obj>)
target_link_libraries(portable_test PRIVATE leanboost GTest::gtest_main)

add_executable(record_fits record_fits.cpp)
target_compile_options(record_fits PRIVATE -O0)
target_link_libraries(record_fits PRIVATE leanboost GTest::gtest)
