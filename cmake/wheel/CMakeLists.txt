# What pip builds. It builds ferry for glibc 2.28 with conda-forge's tools, and bundle.py makes a package of that.
cmake_minimum_required(VERSION 3.25)
project(ferry-wheel LANGUAGES NONE)

cmake_path(SET root NORMALIZE ${PROJECT_SOURCE_DIR}/../..)
set(FERRY_WORK ${root}build/wheel CACHE PATH "Where the tools and the build tree are kept")
set(tools ${FERRY_WORK}/llvm)
set(tree ${FERRY_WORK}/tree)

function(run)
  execute_process(COMMAND ${ARGN} WORKING_DIRECTORY ${FERRY_WORK}/link COMMAND_ERROR_IS_FATAL ANY)
endfunction()

file(MAKE_DIRECTORY ${FERRY_WORK}/link)
run(${Python_EXECUTABLE} ${PROJECT_SOURCE_DIR}/fetch_tools.py ${FERRY_WORK})

# pip's folder for these has a new name each time, which would defeat ccache.
foreach(package nanobind nvidia-nvvm)
  execute_process(COMMAND ${Python_EXECUTABLE} -c
    "from importlib.metadata import distribution; print(distribution('${package}').locate_file(''), end='')"
    OUTPUT_VARIABLE site COMMAND_ERROR_IS_FATAL ANY)
  string(REPLACE - _ name ${package})
  file(GLOB_RECURSE licence ${site}/${name}-*.dist-info/L[Ii]*)
  install(FILES ${licence} DESTINATION share/doc/ferry/licences/${package})
  set(${name} ${site})
endforeach()
file(COPY ${nanobind}/nanobind DESTINATION ${tree}/nanobind)
file(COPY ${nvidia_nvvm}/nvidia/cu13/nvvm/libdevice/libdevice.10.bc DESTINATION ${tree})

# Red Hat 8 has an old libstdc++.so, and a second one would break exceptions. So what it lacks is linked
# statically, as Red Hat's own newer compilers do. None of these members has state that the old library has too.
set(members cow-stdexcept eh_ptr floating_from_chars floating_to_chars fs_dir fs_ops fs_path functexcept futex
            lt5-sstream-inst memory_resource snprintf_lite sso_string sstream-inst)
list(TRANSFORM members APPEND .o)
file(GLOB gcc ${FERRY_WORK}/gcc/lib/gcc/*/*)
file(REMOVE ${FERRY_WORK}/link/libstdc++_newer.a)
run(${tools}/bin/llvm-ar x ${gcc}/libstdc++.a ${members})
# That private function would bring a second handler for std::terminate.
run(${tools}/bin/llvm-objcopy --redefine-sym _ZN10__cxxabiv111__terminateEPFvvE=_ZSt9terminatev eh_ptr.o)
run(${tools}/bin/llvm-ar rc libstdc++_newer.a ${members})
file(WRITE ${FERRY_WORK}/link/libstdc++.so "INPUT(libstdc++.so.6 libstdc++_newer.a)\n")

# newer_libc has what ferry uses of a later glibc. Where the system has such a function, that one is called.
set(compile "--no-default-config --gcc-install-dir=${gcc} --sysroot=${tools}/x86_64-conda-linux-gnu/sysroot")
set(link "-fuse-ld=lld -pthread -L${FERRY_WORK}/link -L${FERRY_WORK}/gcc/lib -L${tools}/lib -ldl \
          -Wl,--gc-sections,--undefined-version,--exclude-libs=libstdc++_newer.a")
set(settings
  -DCMAKE_C_COMPILER=${tools}/bin/clang -DCMAKE_CXX_COMPILER=${tools}/bin/clang++ -DCMAKE_C_FLAGS=${compile}
  "-DCMAKE_CXX_FLAGS=${compile} -isystem ${PROJECT_SOURCE_DIR}/newer_libc -isystem ${tools}/include"
  -DCMAKE_EXE_LINKER_FLAGS=${link} -DCMAKE_SHARED_LINKER_FLAGS=${link} -DCMAKE_MODULE_LINKER_FLAGS=${link}
  -DCMAKE_MAKE_PROGRAM=${CMAKE_MAKE_PROGRAM} -DCMAKE_PREFIX_PATH=${tools} -DLLVM_DIR=${tools}/lib/cmake/llvm
  -DFERRY_LIBDEVICE=${tree}/libdevice.10.bc -DFERRY_MINIZIP=${tools}/lib/libminizip.so -DFERRY_TESTS=OFF
  -DPython_EXECUTABLE=${Python_EXECUTABLE})
execute_process(COMMAND ${Python_EXECUTABLE} -c "import sys; print('python%d.%d' % sys.version_info[:2], end='')"
                OUTPUT_VARIABLE python)
list(APPEND settings -DPython_INCLUDE_DIR=${FERRY_WORK}/${python}/include/${python})
find_program(ccache ccache)
if(ccache)
  # So that another checkout, as pip makes of a git URL, finds the same objects.
  set(portable "CCACHE_BASEDIR=${root}\;CCACHE_COMPILERCHECK=content\;CCACHE_IGNOREOPTIONS=--gcc-install-dir=*")
  list(APPEND settings "-DCMAKE_CXX_COMPILER_LAUNCHER=env\;${portable}\;${root}scripts/ccache")
endif()
execute_process(COMMAND ${CMAKE_COMMAND} --fresh -S ${root} -B ${tree} -G Ninja ${settings} COMMAND_ERROR_IS_FATAL ANY)

add_custom_target(product ALL ${CMAKE_COMMAND} --build ${tree} --target product USES_TERMINAL VERBATIM)
install(CODE "
  execute_process(COMMAND [[${CMAKE_COMMAND}]] --install [[${tree}]] --prefix \${CMAKE_INSTALL_PREFIX} --strip
                  COMMAND_ERROR_IS_FATAL ANY)
  execute_process(COMMAND [[${Python_EXECUTABLE}]] [[${PROJECT_SOURCE_DIR}/bundle.py]] \${CMAKE_INSTALL_PREFIX}
                          [[${tools}]] [[${compile} ${link}]] COMMAND_ERROR_IS_FATAL ANY)")
