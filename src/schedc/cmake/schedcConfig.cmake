# find_package(schedc) gives the target schedc::compiler and the function add_schedc_library.

if(CMAKE_VERSION VERSION_LESS 3.20)
  message(FATAL_ERROR "schedc needs CMake 3.20 or later, for depfiles")
endif()

cmake_policy(PUSH)
cmake_policy(VERSION 3.20...3.31)

# This file lies in PREFIX/share/NAME/cmake, or in PREFIX/lib/pythonX.Y/site-packages/schedc/cmake.
find_program(SCHEDC_EXECUTABLE schedc REQUIRED
  HINTS "${CMAKE_CURRENT_LIST_DIR}/../../../bin" "${CMAKE_CURRENT_LIST_DIR}/../../../../../bin")

if(NOT TARGET schedc::compiler)
  add_executable(schedc::compiler IMPORTED GLOBAL)
  set_target_properties(schedc::compiler PROPERTIES IMPORTED_LOCATION "${SCHEDC_EXECUTABLE}")
endif()

# add_schedc_library(NAME lib SOURCES a.py... [PYTHONPATH dir...] [TARGETS name...] [OPENMP])
function(add_schedc_library)
  _schedc_add_library(schedc ${ARGN})
endfunction()

function(_schedc_add_library folder_suffix)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "OPENMP" "NAME" "SOURCES;PYTHONPATH;TARGETS")
  if(NOT ARG_NAME OR NOT ARG_SOURCES OR ARG_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "usage: add_${folder_suffix}_library(NAME lib SOURCES a.py... "
                        "[PYTHONPATH dir...] [TARGETS name...] [OPENMP])")
  endif()
  get_property(languages GLOBAL PROPERTY ENABLED_LANGUAGES)
  if(NOT "C" IN_LIST languages)
    message(FATAL_ERROR "${ARG_NAME} is built from C: add C to the LANGUAGES of project()")
  endif()

  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${ARG_NAME}.${folder_suffix}")
  set(stem "${folder}/${ARG_NAME}")
  set(c_files "${stem}.c")
  set(options "")
  list(REMOVE_DUPLICATES ARG_TARGETS)
  list(LENGTH ARG_TARGETS target_count)
  foreach(target IN LISTS ARG_TARGETS)
    list(APPEND options --target "${target}")
    if(target_count GREATER 1)
      list(APPEND c_files "${stem}.${target}.c")
    endif()
  endforeach()
  foreach(path IN LISTS ARG_PYTHONPATH)
    cmake_path(ABSOLUTE_PATH path)
    list(APPEND options --pythonpath "${path}")
  endforeach()
  set(sources "")
  foreach(path IN LISTS ARG_SOURCES)
    cmake_path(ABSOLUTE_PATH path)
    list(APPEND sources "${path}")
  endforeach()

  # Which instruction sets a file needs is known only once its schedule has run, so the compiler
  # reads the flags from a file that is written with it.
  set(flag_files "")
  foreach(file IN LISTS c_files)
    list(APPEND flag_files "${file}.flags")
    set_source_files_properties("${file}" PROPERTIES COMPILE_OPTIONS "@${file}.flags")
  endforeach()

  add_custom_command(
    OUTPUT ${c_files} "${stem}.h"
    BYPRODUCTS ${flag_files}
    COMMAND schedc::compiler -o "${folder}" --stem "${ARG_NAME}" --write-flags ${options} ${sources}
    DEPENDS ${sources}
    DEPFILE "${stem}.d"
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    COMMENT "Scheduling ${ARG_NAME}"
    VERBATIM)

  add_library(${ARG_NAME} ${c_files} "${stem}.h")
  add_library(${PROJECT_NAME}::${ARG_NAME} ALIAS ${ARG_NAME})
  target_include_directories(${ARG_NAME} PUBLIC "$<BUILD_INTERFACE:${folder}>")
  target_compile_features(${ARG_NAME} PRIVATE c_std_11)
  # By property, so that the user may go on with either form of target_link_libraries.
  set(libraries $<$<BOOL:${UNIX}>:m>)
  if(ARG_OPENMP)
    find_package(OpenMP REQUIRED COMPONENTS C)
    list(APPEND libraries OpenMP::OpenMP_C)
  endif()
  set_property(TARGET ${ARG_NAME} APPEND PROPERTY LINK_LIBRARIES ${libraries})
  set_property(TARGET ${ARG_NAME} APPEND PROPERTY INTERFACE_LINK_LIBRARIES ${libraries})
endfunction()

cmake_policy(POP)
