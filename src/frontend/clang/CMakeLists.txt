ferry_sources(sources .)
ferry_plugin(ferry-clang ${sources})
target_link_libraries(ferry-clang PRIVATE compiler ${FERRY_CLANG_LIBRARY})
