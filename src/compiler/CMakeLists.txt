# An archive, so that tests of single passes link only what they use.
ferry_sources(sources .)
add_library(compiler STATIC ${sources})
target_link_libraries(compiler PUBLIC ferry-common ferry-llvm)
