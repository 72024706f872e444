# libFuzzer targets, built from only the sources that they reach. `make fuzz` runs them.
cmake_minimum_required(VERSION 3.24)
project(leanboost_fuzz LANGUAGES CXX)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

include(CheckCXXSourceCompiles)
set(sanitizers -fsanitize=address,undefined,float-cast-overflow)
set(CMAKE_REQUIRED_LINK_OPTIONS ${sanitizers} -fsanitize=fuzzer)
check_cxx_source_compiles([[extern "C" int LLVMFuzzerTestOneInput() { return 0; }]] HAS_LIBFUZZER)
if(NOT HAS_LIBFUZZER)
  unset(HAS_LIBFUZZER CACHE)
  message(FATAL_ERROR "${CMAKE_CXX_COMPILER} cannot link libFuzzer and the sanitizers. Install "
    "clang's run-time libraries (Debian: libclang-rt-dev; conda-forge: compiler-rt), or name "
    "another clang in FUZZ_CXX.")
endif()

set(core ${CMAKE_CURRENT_SOURCE_DIR}/../../core)
include_directories(${core} ../cpp)
add_compile_options(-O1 -g1 ${sanitizers} -fno-sanitize-recover=all -fsanitize=fuzzer-no-link)
add_compile_options(-Wno-bitwise-conditional-parentheses -Wno-psabi)
add_compile_definitions(_GLIBCXX_ASSERTIONS)
add_link_options(${sanitizers} -fsanitize=fuzzer)
# Tracing the checksum and the spelling hints would take most of the time, and guide nothing.
set_source_files_properties(${core}/model/bytes.cpp ${core}/params/nearest.cpp
  PROPERTIES COMPILE_OPTIONS -fno-sanitize=fuzzer-no-link)

file(GLOB params CONFIGURE_DEPENDS ${core}/params/*.cpp)
file(GLOB model CONFIGURE_DEPENDS ${core}/model/*.cpp)
file(GLOB exchange CONFIGURE_DEPENDS ${core}/exchange/*.cpp)
list(FILTER exchange EXCLUDE REGEX "/(libsvm|text_files|xgboost_habits).cpp$")
add_library(reached STATIC ${params} ${model} ${exchange} ${core}/objectives/registry.cpp ${core}/base/error.cpp
  ${core}/base/from_text.cpp ${core}/base/rank_search.cpp ${core}/base/simd.cpp
  ${core}/platform/fork_safe_lock.cpp ${core}/platform/threads.cpp
  ${core}/table/levels.cpp ${core}/table/periods.cpp ${core}/table/value.cpp)
target_compile_options(reached PRIVATE -ffunction-sections)
foreach(name model params xgboost lightgbm)
  add_executable(${name}_fuzzer ${name}_fuzzer.cpp)
  target_link_libraries(${name}_fuzzer reached -Wl,--gc-sections)
endforeach()

file(GLOB models ../compatibility/*/*.model)
file(COPY ${models} DESTINATION model_corpus)
foreach(name params xgboost lightgbm)
  file(COPY seeds/${name}/ DESTINATION ${name}_corpus)
endforeach()
