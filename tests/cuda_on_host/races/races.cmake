# Runs every kernel under the race detector, and shows that it notices a lost atomic or barrier.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  set(watched -fsanitize=thread --param=tsan-distinguish-volatile=1
    --param=tsan-instrument-func-entry-exit=0)
else()
  set(watched -fsanitize=thread "SHELL:-mllvm -tsan-distinguish-volatile=1"
    -fno-sanitize-thread-func-entry-exit)
endif()

function(add_watched_kernels name type)
  add_library(${name} ${type} EXCLUDE_FROM_ALL ${ARGN})
  target_compile_options(${name} PRIVATE ${watched} -g1)
  target_link_libraries(${name} PUBLIC emulator)
endfunction()

add_watched_kernels(watched_kernels OBJECT ${kernels})
add_library(race_detector OBJECT EXCLUDE_FROM_ALL
  ${CMAKE_CURRENT_LIST_DIR}/hooks.cpp ${CMAKE_CURRENT_LIST_DIR}/shadow.cpp)
target_link_libraries(race_detector PUBLIC emulator)
add_library(watched_tests OBJECT EXCLUDE_FROM_ALL every_kernel_test.cpp)
target_compile_options(watched_tests PRIVATE -O0)
target_link_libraries(watched_tests PUBLIC emulator GTest::gtest_main)
add_library(watched_rest STATIC EXCLUDE_FROM_ALL $<TARGET_OBJECTS:leanboost_common>)
set_target_properties(watched_rest PROPERTIES LINKER_LANGUAGE CXX)

# The kernels come first, so that the linker keeps their copies of inline functions.
function(add_race_program name)
  add_executable(${name} ${ARGN})
  set_target_properties(${name} PROPERTIES LINKER_LANGUAGE CXX)
  target_link_libraries(${name} PRIVATE
    race_detector emulator watched_tests watched_rest ${CMAKE_DL_LIBS})
endfunction()

add_race_program(kernel_races $<TARGET_OBJECTS:watched_kernels>)
add_test(NAME kernel_races COMMAND kernel_races)

# The same program, with `before` replaced by `after` in one file of core/cuda.
function(add_mutant name file before after)
  set(original ${PROJECT_SOURCE_DIR}/core/cuda/${file})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${original})
  file(READ ${original} text)
  string(REPLACE "${before}" "${after}" changed "${text}")
  if(changed STREQUAL text)
    message(FATAL_ERROR "${file} no longer has the line that ${name} takes out")
  endif()
  set(source ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
  file(CONFIGURE OUTPUT ${source} CONTENT "${changed}" @ONLY)
  set_source_files_properties(${source} PROPERTIES COMPILE_OPTIONS "${as_host_code}")
  add_watched_kernels(${name}_kernel OBJECT ${source})
  add_race_program(${name} $<TARGET_OBJECTS:${name}_kernel>
    $<FILTER:$<TARGET_OBJECTS:watched_kernels>,EXCLUDE,/${file}>)
  add_test(NAME ${name}_is_a_race
    COMMAND sh -c "\"$0\" --gtest_filter='*Trees*' 2>&1 | grep 'a data race'" $<TARGET_FILE:${name}>)
endfunction()

add_mutant(lost_atomic tree_rows.cu "atomic_add(&start.starved, totals.starved)"
  "start.starved += totals.starved")
add_mutant(lost_barrier tree_rows.cu "lows[i] = 0;\n  __syncthreads();" "lows[i] = 0;")
