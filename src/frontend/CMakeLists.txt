add_subdirectory(clang)
