# find_package(Exo) gives schedc under Exo's names: Exo::compiler and add_exo_library.

include("${CMAKE_CURRENT_LIST_DIR}/schedcConfig.cmake")

if(NOT TARGET Exo::compiler)
  add_executable(Exo::compiler ALIAS schedc::compiler)
endif()

function(add_exo_library)
  _schedc_add_library(exo ${ARGN})
endfunction()
