# leanboost_on_host: the library with its real kernels, built by the host compiler for the emulator.
file(GLOB kernels CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/core/cuda/*.cu)
file(GLOB emulator_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.cpp)
list(FILTER emulator_sources EXCLUDE REGEX "${LEANBOOST_OTHER_SYSTEM}")
set(as_host_code -xc++ -O1 -Wno-unknown-pragmas)
set_source_files_properties(${kernels} PROPERTIES LANGUAGE CXX COMPILE_OPTIONS "${as_host_code}")

add_library(emulator OBJECT ${emulator_sources})
target_include_directories(emulator PUBLIC ${CMAKE_CURRENT_LIST_DIR})
target_compile_definitions(emulator PUBLIC LB_CUDA_ON_HOST)
target_link_libraries(emulator PUBLIC leanboost_headers)

add_library(leanboost_on_host STATIC ${kernels} $<TARGET_OBJECTS:leanboost_common>)
target_compile_definitions(leanboost_on_host PUBLIC LB_SHUFFLE_WHOLE)
target_link_libraries(leanboost_on_host PUBLIC emulator)
