ferry_test(lua-test SOURCES agreement_test.cc code_test.cc commands_test.cc errors_test.cc interface_test.cc
           LIBRARIES ferry PkgConfig::LuaJIT)
ferry_test(lua-closure-test SOURCES closure_test.cc LIBRARIES ferry)
ferry_embed_ir(lua-closure-test)
add_dependencies(lua-test product)
add_dependencies(lua-closure-test product)

find_program(FERRY_LUAJIT luajit REQUIRED)
foreach(device cpu emulated gpu)
  add_test(NAME lua-module/${device} COMMAND ${FERRY_LUAJIT} ${CMAKE_CURRENT_SOURCE_DIR}/module_test.lua)
  set_tests_properties(lua-module/${device} PROPERTIES SKIP_REGULAR_EXPRESSION "there is no GPU"
    ENVIRONMENT "FERRY_DEVICE=${device};FERRY_CACHE=off;LUA_CPATH=${FERRY_LIB}/lua/5.1/?.so")
endforeach()
