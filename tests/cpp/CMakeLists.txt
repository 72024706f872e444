set(LEANBOOST_TEST_DEVICE host CACHE STRING
  "What device=cuda means in the tests: host (the kernels on fibers) or gpu (the real library)")
set(LEANBOOST_GTEST_SOURCE "" CACHE PATH "GoogleTest's sources, in place of an installed copy")

if(LEANBOOST_GTEST_SOURCE)
  add_subdirectory(${LEANBOOST_GTEST_SOURCE} googletest EXCLUDE_FROM_ALL)
else()
  find_package(GTest REQUIRED)
endif()

file(GLOB tests CONFIGURE_DEPENDS *_test.cpp)
if(LEANBOOST_TEST_DEVICE STREQUAL "gpu")
  set(library leanboost)
  # Leave out the tests that steer the emulator and cannot do without it.
  foreach(source ${tests})
    file(READ ${source} text)
    if(text MATCHES "controls\\.hpp" AND NOT text MATCHES "LB_CUDA_ON_HOST")
      list(REMOVE_ITEM tests ${source})
    endif()
  endforeach()
  file(GLOB gpu_tests CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tests/gpu/*_test.cpp)
  list(APPEND tests ${gpu_tests})
else()
  # The real kernels, built by the host compiler against tests/cuda_on_host.
  set(library leanboost_on_host)
  file(GLOB kernels CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/core/cuda/*.cu)
  file(GLOB emulator CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tests/cuda_on_host/*.cpp)
  set_source_files_properties(${kernels} PROPERTIES LANGUAGE CXX COMPILE_OPTIONS "-xc++;-O1;-Wno-unknown-pragmas")
  add_library(leanboost_on_host STATIC ${kernels} ${emulator} $<TARGET_OBJECTS:leanboost_common>)
  target_include_directories(leanboost_on_host PUBLIC ${PROJECT_SOURCE_DIR}/tests/cuda_on_host)
  target_compile_definitions(leanboost_on_host PUBLIC LB_CUDA_ON_HOST)
  target_link_libraries(leanboost_on_host PUBLIC leanboost_headers)
endif()

foreach(source ${tests})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_compile_options(${name} PRIVATE -O0)
  target_link_libraries(${name} PRIVATE ${library} GTest::gtest_main)
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 600)
endforeach()

add_executable(races_test EXCLUDE_FROM_ALL ../threads/races_test.cpp)
target_link_libraries(races_test PRIVATE leanboost GTest::gtest_main)

add_executable(write_parameters write_parameters.cpp)
target_compile_options(write_parameters PRIVATE -O0)
target_link_libraries(write_parameters PRIVATE leanboost)
add_test(NAME parameters_page_is_current
  COMMAND sh -c "\"$0\" | diff \"$1\" -"
    $<TARGET_FILE:write_parameters> ${PROJECT_SOURCE_DIR}/docs/parameters.md)
