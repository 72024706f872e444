# The core library, `leanboost`. This folder builds alone, which is how the R package uses it.
cmake_minimum_required(VERSION 3.24)
project(leanboost_core LANGUAGES CXX)

set(LEANBOOST_CUDA AUTO CACHE STRING "Build the CUDA back end: AUTO (if nvcc is found), ON or OFF")
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

find_package(Threads REQUIRED)
find_path(EIGEN_INCLUDE_DIR Eigen/Dense PATH_SUFFIXES eigen3 cmeel.prefix/include/eigen3 REQUIRED)

# Equal bits on every device need products and sums rounded one at a time.
set(arithmetic -ffp-contract=off -fno-math-errno -fno-trapping-math)
# -Wpsabi is about passing wide vectors, which only inlined functions do.
set(warnings -Wall -Wextra -Wno-missing-field-initializers -Wno-psabi)
if(MSVC)  # clang-cl
  list(TRANSFORM arithmetic PREPEND /clang:)
  set(warnings /EHsc)
elseif(MINGW AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # There GCC does not align the stack for the wide vectors that it keeps on it.
  list(APPEND arithmetic -Wa,-muse-unaligned-vector-move)
endif()
if(CMAKE_CXX_COMPILER_ID MATCHES "Clang")
  # Conditions are joined with & where a branch would keep a loop from vectorising.
  list(APPEND warnings -Wno-bitwise-instead-of-logical -Wno-bitwise-conditional-parentheses)
endif()
add_library(leanboost_headers INTERFACE)
target_include_directories(leanboost_headers INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_features(leanboost_headers INTERFACE cxx_std_20)
target_compile_options(leanboost_headers INTERFACE
  "$<$<COMPILE_LANGUAGE:CXX>:${arithmetic};${warnings}>")
target_link_libraries(leanboost_headers INTERFACE Threads::Threads)
if(MSVC)
  # Earlier versions hide the intrinsics of any instruction set that the command line lacks.
  if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang" OR CMAKE_CXX_COMPILER_VERSION VERSION_LESS 19)
    message(FATAL_ERROR "On Windows, build leanboost with clang-cl 19 or later, or with MinGW-w64")
  endif()
  # Microsoft's runtime has neither 128-bit arithmetic nor the table of the processor's features.
  execute_process(
    COMMAND ${CMAKE_CXX_COMPILER} /clang:--rtlib=compiler-rt /clang:-print-libgcc-file-name
    OUTPUT_VARIABLE builtins OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  file(TO_CMAKE_PATH "${builtins}" builtins)
  target_link_libraries(leanboost_headers INTERFACE "${builtins}")
endif()

# All that is the same with the CUDA back end and without it.
file(GLOB common CONFIGURE_DEPENDS */*.cpp)
list(FILTER common EXCLUDE REGEX "/runtime/no_cuda.cpp$")
if(WIN32)
  set(LEANBOOST_OTHER_SYSTEM "_posix.cpp$" CACHE INTERNAL "Sources that are left out")
else()
  set(LEANBOOST_OTHER_SYSTEM "_windows.cpp$" CACHE INTERNAL "Sources that are left out")
endif()
list(FILTER common EXCLUDE REGEX "${LEANBOOST_OTHER_SYSTEM}")
add_library(leanboost_common OBJECT ${common})
target_link_libraries(leanboost_common PUBLIC leanboost_headers)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # It takes the intrinsics' own undefined vectors for uninitialised variables.
  target_compile_options(leanboost_common PRIVATE -Wno-uninitialized -Wno-maybe-uninitialized)
endif()
target_include_directories(leanboost_common SYSTEM PRIVATE ${EIGEN_INCLUDE_DIR})

include(CheckCXXSymbolExists)
set(CMAKE_REQUIRED_FLAGS ${CMAKE_CXX20_STANDARD_COMPILE_OPTION})
check_cxx_symbol_exists(__cpp_lib_to_chars charconv LEANBOOST_READS_DOUBLES)
if(NOT LEANBOOST_READS_DOUBLES)
  find_path(FAST_FLOAT_INCLUDE_DIR fast_float/fast_float.h REQUIRED)
  target_include_directories(leanboost_common SYSTEM PRIVATE ${FAST_FLOAT_INCLUDE_DIR})
endif()

# Sets `no_cuda` to the reason, unless the CUDA back end can be built.
set(no_cuda "")
if(LEANBOOST_CUDA STREQUAL "OFF")
  set(no_cuda "LEANBOOST_CUDA was OFF")
else()
  include(CheckLanguage)
  check_language(CUDA)
  if(NOT CMAKE_CUDA_COMPILER)
    set(no_cuda "no nvcc was found that works with its host compiler, which CUDAHOSTCXX can name")
  else()
    execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --version OUTPUT_VARIABLE nvcc_says)
    # The kernels are C++20, which came with CUDA 12.0.
    if(nvcc_says MATCHES "release ([0-9]+\\.[0-9]+)" AND CMAKE_MATCH_1 VERSION_LESS 12.0)
      set(no_cuda "nvcc was of CUDA ${CMAKE_MATCH_1}, and 12.0 or later is needed")
    endif()
  endif()
endif()

if(NOT no_cuda)
  if(NOT CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    # Turing and later: machine code for each generation up to Hopper, and PTX for what follows.
    set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90)
  endif()
  enable_language(CUDA)
  if(CMAKE_VERSION VERSION_LESS 3.25.2)
    # These versions, Debian 12's among them, do not know that nvcc has C++20.
    set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
    set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
  endif()
  # The runtime must be nvcc's own. Left to itself, CMake may take another toolkit's from /usr/local.
  find_library(CUDA_cudart_static_LIBRARY cudart_static
    PATHS ${CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES} NO_DEFAULT_PATH)
  find_package(CUDAToolkit REQUIRED)
  file(GLOB kernels CONFIGURE_DEPENDS cuda/*.cu)
  add_library(leanboost STATIC ${kernels} $<TARGET_OBJECTS:leanboost_common>)
  set_target_properties(leanboost PROPERTIES CUDA_STANDARD 20 CUDA_VISIBILITY_PRESET hidden)
  target_compile_options(leanboost PRIVATE
    "$<$<COMPILE_LANGUAGE:CUDA>:--fmad=false;--expt-relaxed-constexpr;-Xcompiler=-ffp-contract=off>")
  if(CMAKE_CUDA_ARCHITECTURES STREQUAL "native")
    # That alone has no PTX, and would run on no other card.
    target_compile_options(leanboost PRIVATE
      "$<$<COMPILE_LANGUAGE:CUDA>:--generate-code=arch=compute_75,code=compute_75>")
  endif()
  target_link_libraries(leanboost PUBLIC leanboost_headers CUDA::cudart_static ${CMAKE_DL_LIBS})
elseif(LEANBOOST_CUDA STREQUAL "ON")
  message(FATAL_ERROR "LEANBOOST_CUDA is ON, but ${no_cuda}")
else()
  message(STATUS "leanboost: building without the CUDA back end: ${no_cuda}")
  add_library(leanboost STATIC runtime/no_cuda.cpp $<TARGET_OBJECTS:leanboost_common>)
  target_compile_definitions(leanboost PRIVATE "LB_WHY_NO_CUDA=\"${no_cuda}\"")
  target_link_libraries(leanboost PUBLIC leanboost_headers)
endif()
