# Each folder becomes one bitcode file, which the compiler embeds and links into kernels on demand.
#   common/   stands in for ferry's own entry points and for rand_r inside an item, on every device
#   library/  stands in for libc and libstdc++ on a GPU; its accesses go through the mirror like the user's
#   device/   checks, heap and reports; it uses device addresses and is linked last
#   lua/      tables, strings and memory for Lua; its front end links it into the modules that it makes
set(flags -std=c++20 -O2 -fno-vectorize -fno-slp-vectorize -fno-unroll-loops -fno-builtin -fPIC
          -fno-math-errno -fno-stack-protector -Wall -Wextra -Werror
          -I${PROJECT_SOURCE_DIR}/src -I${PROJECT_SOURCE_DIR}/include)

# Vtables and type_info objects must be the host's, so the library keeps only declarations of them.
set(library_afterwards ${FERRY_LLVM_EXTRACT} --delete --rglob=^_ZT[VIS] library.bc -o library.bc)

foreach(part common library device lua)
  ferry_sources(sources ${part})
  add_library(support-${part} OBJECT ${sources})
  target_compile_options(support-${part} PRIVATE ${flags} -emit-llvm)
  add_custom_command(OUTPUT ${part}.bc
    COMMAND ${FERRY_LLVM_LINK} $<TARGET_OBJECTS:support-${part}> -o ${part}.bc
    COMMAND ${${part}_afterwards}
    DEPENDS support-${part} $<TARGET_OBJECTS:support-${part}>
    COMMAND_EXPAND_LISTS VERBATIM)
endforeach()
# glibc's headers must not define what the library does, and each constructor needs a body of its own.
target_compile_options(support-library PRIVATE -D__NO_INLINE__ -U_FORTIFY_SOURCE
                       "SHELL:-Xclang -mno-constructor-aliases")
add_custom_target(support DEPENDS common.bc library.bc device.bc lua.bc)
