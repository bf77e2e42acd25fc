# What pip builds. It installs a tree of ferry's, and scripts/bundle.py makes a package of that.
cmake_minimum_required(VERSION 3.25)
project(ferry-wheel LANGUAGES NONE)

set(root ${PROJECT_SOURCE_DIR}/../..)
set(FERRY_BUILD ${PROJECT_BINARY_DIR}/ferry CACHE PATH "A build tree, which is made if it is not there")
if(NOT EXISTS ${FERRY_BUILD}/build.ninja)
  execute_process(COMMAND ${CMAKE_COMMAND} -S ${root} -B ${FERRY_BUILD} -G Ninja -DFERRY_TESTS=OFF
                          -DPython_EXECUTABLE=${Python_EXECUTABLE} "-DCMAKE_PREFIX_PATH=${CMAKE_PREFIX_PATH}"
                  COMMAND_ERROR_IS_FATAL ANY)
endif()
add_custom_target(product ALL ${CMAKE_COMMAND} --build ${FERRY_BUILD} --target product USES_TERMINAL VERBATIM)

load_cache(${FERRY_BUILD} READ_WITH_PREFIX "" FERRY_CLANG nanobind_DIR)
file(GLOB licence ${nanobind_DIR}/../../nanobind-*.dist-info/licenses/LICENSE)
if(NOT licence)
  message(FATAL_ERROR "A wheel needs Python's headers, and nanobind as pip installs it; run `make setup`")
endif()
install(FILES ${licence} DESTINATION share/doc/ferry/licences RENAME nanobind)
install(CODE "
  execute_process(COMMAND [[${CMAKE_COMMAND}]] --install [[${FERRY_BUILD}]] --prefix \${CMAKE_INSTALL_PREFIX} --strip
                  COMMAND_ERROR_IS_FATAL ANY)
  execute_process(COMMAND [[${Python_EXECUTABLE}]] [[${root}/scripts/bundle.py]] \${CMAKE_INSTALL_PREFIX} [[${FERRY_CLANG}]]
                  COMMAND_ERROR_IS_FATAL ANY)")
