# An archive, so that tests of single passes link only what they use.
ferry_sources(sources .)
list(FILTER sources EXCLUDE REGEX "/compiler/(\\./)?(plugin/[^/]*|openmp/.*)$")
add_library(compiler STATIC ${sources})
target_link_libraries(compiler PUBLIC ferry-common ferry-llvm)
ferry_precompile(compiler llvm/ADT/SetVector.h llvm/Analysis/LoopInfo.h llvm/Analysis/ValueTracking.h
  llvm/IR/Dominators.h llvm/IR/IRBuilder.h llvm/IR/InstIterator.h llvm/IR/IntrinsicInst.h llvm/IR/Module.h
  llvm/Target/TargetMachine.h llvm/Transforms/Utils/BasicBlockUtils.h llvm/Transforms/Utils/Cloning.h
  llvm/Transforms/Utils/Local.h)

set(support_folder ${PROJECT_BINARY_DIR}/src/support)
set(libdevice ${FERRY_LIBDEVICE})
if(NOT libdevice)
  set(libdevice ${CMAKE_CURRENT_BINARY_DIR}/empty)
  file(TOUCH ${libdevice})
endif()
configure_file(plugin/libraries.cc.in libraries.cc @ONLY)
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/libraries.cc PROPERTIES
  OBJECT_DEPENDS "${support_folder}/common.bc;${support_folder}/library.bc;${support_folder}/device.bc")

ferry_plugin(ferry-compiler plugin/plugin.cc ${CMAKE_CURRENT_BINARY_DIR}/libraries.cc)
target_link_libraries(ferry-compiler PRIVATE compiler)
add_dependencies(ferry-compiler support)

ferry_plugin(ferry-embed plugin/embed_pass.cc)
target_link_libraries(ferry-embed PRIVATE compiler)
# Ninja compiles a target's files before the libraries that it depends on are linked, but waits for this.
add_custom_target(embed-plugin DEPENDS $<TARGET_FILE:ferry-embed>)

ferry_sources(openmp_sources openmp)
ferry_plugin(ferry-offload plugin/offload_pass.cc ${openmp_sources})
target_link_libraries(ferry-offload PRIVATE compiler)
target_precompile_headers(ferry-offload REUSE_FROM compiler)
target_compile_options(ferry-offload PRIVATE "SHELL:-Xclang -fno-pch-timestamp")
set_target_properties(ferry-offload PROPERTIES DEFINE_SYMBOL "")
