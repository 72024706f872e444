# The extension module, leanboost._core.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m pybind11 --cmakedir
  OUTPUT_VARIABLE pybind11_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(pybind11 3 CONFIG REQUIRED)

# The bindings do no heavy work, so they are built for a short compile: as one unit, at -O1.
file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
add_library(bindings OBJECT ${sources})
target_link_libraries(bindings PRIVATE leanboost_headers pybind11::module)
target_compile_options(bindings PRIVATE -O1)
set_target_properties(bindings PROPERTIES
  UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0 CXX_VISIBILITY_PRESET hidden)

# Links the bindings to one build of the core, in the importable package <stage>/leanboost.
function(add_extension target core stage)
  set(package ${CMAKE_CURRENT_BINARY_DIR}/${stage}/leanboost)
  Python_add_library(${target} MODULE WITH_SOABI $<TARGET_OBJECTS:bindings>)
  target_link_libraries(${target} PRIVATE ${core})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})
  if(NOT SKBUILD)
    set(source ${CMAKE_CURRENT_SOURCE_DIR}/leanboost)
    file(MAKE_DIRECTORY ${package}/dask ${package}/xgboost)
    file(GLOB_RECURSE modules RELATIVE ${source} CONFIGURE_DEPENDS ${source}/*.py)
    foreach(module ${modules})
      file(CREATE_LINK ${source}/${module} ${package}/${module} SYMBOLIC)
    endforeach()
  endif()
endfunction()

add_extension(python_core leanboost stage)
install(TARGETS python_core DESTINATION leanboost)
if(TARGET leanboost_on_host)
  add_extension(python_core_on_host leanboost_on_host stage_on_host)
endif()

# For benchmarks/scaling.py, with GNU's linker.
if(NOT SKBUILD)
  add_extension(python_core_scaling leanboost stage_scaling)
  set(run_tasks _ZN9leanboost9run_tasksEimNS_11FunctionRefIFvmiEEE)
  target_sources(python_core_scaling PRIVATE ${PROJECT_SOURCE_DIR}/benchmarks/scaling_estimate.cpp)
  target_link_options(python_core_scaling PRIVATE
    LINKER:--wrap=${run_tasks},--defsym=__wrap_${run_tasks}=estimated_run_tasks)
  set_target_properties(python_core_scaling PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
