# An installed tree has the shape of the build tree, so the folders' names are fixed. The component `runtime`
# is all that a machine needs to run what `ferry build` made.
include(CMakePackageConfigHelpers)
write_basic_package_version_file(${FERRY_LIB}/cmake/ferry/ferryConfigVersion.cmake
                                 COMPATIBILITY AnyNewerVersion)
foreach(file ferryConfig.cmake ferryFunctions.cmake launcher)
  configure_file(cmake/package/${file} ${FERRY_LIB}/cmake/ferry/${file} COPYONLY)
endforeach()

set(plugins ferry-clang ferry-compiler ferry-embed ferry-lua ferry-offload)
set_target_properties(ferry-cli PROPERTIES INSTALL_RPATH $ORIGIN/../lib)
set_target_properties(${plugins} PROPERTIES INSTALL_RPATH $ORIGIN/..)
set_target_properties(lua-module PROPERTIES INSTALL_RPATH "$ORIGIN/../..;$ORIGIN/../../..")
set_target_properties(ferry ferry-cli lua-module ${plugins} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)

install(TARGETS ferry LIBRARY DESTINATION lib COMPONENT runtime)
install(TARGETS ferry-cli DESTINATION bin)
install(TARGETS ${plugins} DESTINATION lib/ferry)
install(FILES cmake/quiet-warnings.txt DESTINATION lib/ferry)
install(DIRECTORY include/ferry DESTINATION include)
install(DIRECTORY ${FERRY_LIB}/cmake ${FERRY_LIB}/pkgconfig DESTINATION lib)
install(DIRECTORY docs/ DESTINATION share/doc/ferry)
install(FILES NOTICE DESTINATION share/doc/ferry)

# LuaJIT looks in lib/lua/5.1 under /usr/local, and Debian's looks in the architecture's folder under /usr.
install(TARGETS lua-module DESTINATION lib/lua/5.1)
file(CREATE_LINK ../../../lua/5.1/ferry.so ${PROJECT_BINARY_DIR}/lua-link SYMBOLIC)
install(FILES ${PROJECT_BINARY_DIR}/lua-link DESTINATION lib/x86_64-linux-gnu/lua/5.1 RENAME ferry.so)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The ferry project")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "clang-22, libllvm22, libomp-22-dev")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "gnuplot-nox, pkg-config")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libcuda1, luajit")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "Runs C, C++ and Lua functions as they are written, with no annotations and no CUDA.")
include(CPack)
