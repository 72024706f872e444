find_package(GTest REQUIRED)

# The real kernels, built by the host compiler against tests/cuda_on_host.
file(GLOB kernels CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/core/cuda/*.cu)
file(GLOB emulator CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tests/cuda_on_host/*.cpp)
set_source_files_properties(${kernels} PROPERTIES LANGUAGE CXX COMPILE_OPTIONS "-xc++;-O1")
add_library(leanboost_on_host STATIC ${kernels} ${emulator} $<TARGET_OBJECTS:leanboost_common>)
target_include_directories(leanboost_on_host PUBLIC ${PROJECT_SOURCE_DIR}/tests/cuda_on_host)
target_compile_definitions(leanboost_on_host PUBLIC LB_CUDA_ON_HOST)
target_link_libraries(leanboost_on_host PUBLIC leanboost_headers)

file(GLOB tests CONFIGURE_DEPENDS *_test.cpp)
foreach(source ${tests})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_compile_options(${name} PRIVATE -O0)
  target_link_libraries(${name} PRIVATE leanboost_on_host GTest::gtest_main)
  add_test(NAME ${name} COMMAND ${name})
endforeach()
