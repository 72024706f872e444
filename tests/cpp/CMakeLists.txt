set(LEANBOOST_TEST_DEVICE host CACHE STRING
  "What device=cuda means in the tests: host (the kernels on fibers) or gpu (the real library)")
set(LEANBOOST_GTEST_SOURCE "" CACHE PATH "GoogleTest's sources, in place of an installed copy")

if(LEANBOOST_GTEST_SOURCE)
  add_subdirectory(${LEANBOOST_GTEST_SOURCE} googletest EXCLUDE_FROM_ALL)
else()
  find_package(GTest REQUIRED)
endif()

if(MINGW)
  add_compile_options(-Wa,-mbig-obj)
endif()

file(GLOB tests CONFIGURE_DEPENDS *_test.cpp)
if(LEANBOOST_TEST_DEVICE STREQUAL "gpu")
  set(library leanboost)
  # These test the emulator, or what only it can cause or count.
  list(FILTER tests EXCLUDE REGEX "/(allocation|cuda_calls|device)_test.cpp$")
  file(GLOB gpu_tests CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tests/gpu/*_test.cpp)
  list(APPEND tests ${gpu_tests})
else()
  # The real kernels, built by the host compiler against tests/cuda_on_host.
  set(library leanboost_on_host)
  include(${PROJECT_SOURCE_DIR}/tests/cuda_on_host/emulator.cmake)
endif()

foreach(source ${tests})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_compile_options(${name} PRIVATE -O0)
  target_link_libraries(${name} PRIVATE ${library} GTest::gtest_main)
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT $<IF:$<BOOL:${CMAKE_CROSSCOMPILING}>,3000,600>)
endforeach()

add_executable(record_fits EXCLUDE_FROM_ALL ../platforms/record_fits.cpp)
target_compile_options(record_fits PRIVATE -O0)
target_link_libraries(record_fits PRIVATE leanboost GTest::gtest)

# The rest does not depend on the platform, and tests/platforms leaves it out.
if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

if(NOT LEANBOOST_TEST_DEVICE STREQUAL "gpu")
  include(${PROJECT_SOURCE_DIR}/tests/cuda_on_host/races/races.cmake)
  add_executable(write_gpu_counts write_gpu_counts.cpp)
  target_compile_options(write_gpu_counts PRIVATE -O0)
  target_link_libraries(write_gpu_counts PRIVATE leanboost_on_host GTest::gtest)
  add_test(NAME gpu_counts_are_current
    COMMAND write_gpu_counts ${PROJECT_SOURCE_DIR}/docs/gpu.md)
endif()

add_executable(races_test EXCLUDE_FROM_ALL ../threads/races_test.cpp)
target_link_libraries(races_test PRIVATE leanboost GTest::gtest_main)

add_executable(write_parameters write_parameters.cpp)
target_compile_options(write_parameters PRIVATE -O0)
target_link_libraries(write_parameters PRIVATE leanboost)
add_test(NAME parameters_page_is_current
  COMMAND sh -c "\"$0\" | diff \"$1\" -"
    $<TARGET_FILE:write_parameters> ${PROJECT_SOURCE_DIR}/docs/parameters.md)
