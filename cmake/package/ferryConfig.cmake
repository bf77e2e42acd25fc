# find_package(ferry). It works wherever the build tree or the installed tree has been moved.
get_filename_component(_ferry_prefix ${CMAKE_CURRENT_LIST_DIR}/../../.. ABSOLUTE)
include(${CMAKE_CURRENT_LIST_DIR}/ferryFunctions.cmake)
_ferry_import(${_ferry_prefix} ${_ferry_prefix}/include)
