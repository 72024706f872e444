# What `make check-platforms` builds for each platform: the core, its tests and the Python module.
cmake_minimum_required(VERSION 3.24)
project(leanboost_platforms LANGUAGES CXX)

set(LEANBOOST_CUDA OFF CACHE STRING "")
set(LEANBOOST_TESTS ON CACHE BOOL "")
set(LEANBOOST_GTEST_SOURCE /usr/src/googletest CACHE PATH "")
set(BUILD_GMOCK OFF CACHE BOOL "")
enable_testing()
add_subdirectory(../.. leanboost)

# CMake finds a Python by running it, so one for another platform is named by its headers.
if(PYTHON_HEADERS)
  file(GLOB sources CONFIGURE_DEPENDS ../../python-package/src/*.cpp)
  add_library(_core SHARED ${sources})
  target_include_directories(_core SYSTEM PRIVATE ${PYTHON_HEADERS})
  target_compile_options(_core PRIVATE -O1)
  target_link_libraries(_core PRIVATE leanboost ${PYTHON_LINK})
  set_target_properties(_core PROPERTIES
    PREFIX "" UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0 CXX_VISIBILITY_PRESET hidden)
  if(WIN32)
    set_target_properties(_core PROPERTIES SUFFIX .pyd)
  endif()
endif()
