if(NOT FERRY_PYTHON)
  add_test(NAME python COMMAND sh -c "echo 'The Python module was not built: run make setup.'; exit 1")
  return()
endif()
add_test(NAME python COMMAND ${FERRY_PYTHON} -B -m pytest -q -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(python PROPERTIES TIMEOUT 300
  ENVIRONMENT "PYTHONPATH=${FERRY_LIB}/python;FERRY_CACHE=${PROJECT_BINARY_DIR}/tests/cache;FERRY_STRICT=1")
