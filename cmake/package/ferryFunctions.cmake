# What a project gets from find_package(ferry) or FetchContent. Its own compilers can be any.
include_guard(GLOBAL)

function(_ferry_import prefix headers)
  if(TARGET ferry::ferry)
    return()
  endif()
  add_library(ferry::ferry SHARED IMPORTED GLOBAL)
  set_target_properties(ferry::ferry PROPERTIES
    IMPORTED_LOCATION ${prefix}/lib/libferry.so.0
    IMPORTED_SONAME libferry.so.0
    INTERFACE_INCLUDE_DIRECTORIES ${headers}
    INTERFACE_LINK_LIBRARIES "stdc++;m")
  get_property(languages GLOBAL PROPERTY ENABLED_LANGUAGES)
  if(CXX IN_LIST languages)
    target_compile_features(ferry::ferry INTERFACE cxx_std_17)
  endif()
  add_executable(ferry::command IMPORTED GLOBAL)
  set_target_properties(ferry::command PROPERTIES IMPORTED_LOCATION ${prefix}/bin/ferry)
endfunction()

# ferry_compile(TARGET) has `ferry cc` and `ferry c++` compile the target's sources, with the target's flags.
function(ferry_compile target)
  get_target_property(ferry ferry::command IMPORTED_LOCATION)
  set(launcher sh ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/launcher ${ferry})
  set_target_properties(${target} PROPERTIES
    C_COMPILER_LAUNCHER "${launcher};cc"
    CXX_COMPILER_LAUNCHER "${launcher};c++"
    INTERPROCEDURAL_OPTIMIZATION OFF)
  # From C++20 on, CMake scans for modules, and gives the project's own compiler flags that only it takes.
  if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang" OR NOT CMAKE_CXX_COMPILER_VERSION MATCHES "^22\\.")
    set_target_properties(${target} PROPERTIES CXX_SCAN_FOR_MODULES OFF)
  endif()
  # As properties, these suit a target that uses target_link_libraries with keywords or without.
  set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES ferry::ferry)
  set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_LIBRARIES ferry::ferry)
endfunction()

# ferry_build(TARGET NAME SOURCES file... [FUNCTIONS name...] [OPTIONS flag...] [DEPENDS file...])
# has `ferry build` make NAME.o of the sources, with the target's include folders, definitions and flags for
# arithmetic, and adds it to the target. With FUNCTIONS, the target can include NAME.h.
function(ferry_build target name)
  cmake_parse_arguments(PARSE_ARGV 2 given "" "" "SOURCES;FUNCTIONS;OPTIONS;DEPENDS")
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${target}.ferry)
  file(MAKE_DIRECTORY ${folder})
  set(outputs ${folder}/${name}.o)
  if(given_FUNCTIONS)
    list(APPEND outputs ${folder}/${name}.h)
    target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${folder}>)
  endif()
  list(TRANSFORM given_FUNCTIONS PREPEND --fn=)
  set(includes $<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>)
  set(definitions $<TARGET_PROPERTY:${target},COMPILE_DEFINITIONS>)
  set(language CXX)
  if(given_SOURCES MATCHES "\\.c$")
    set(language C)
  endif()
  string(TOUPPER "${CMAKE_BUILD_TYPE}" type)
  separate_arguments(flags UNIX_COMMAND "${CMAKE_${language}_FLAGS} ${CMAKE_${language}_FLAGS_${type}}")
  set(arithmetic "^-(march=|m(no-)?(fma|avx|sse)|ffp-contract=)")
  add_custom_command(OUTPUT ${outputs}
    COMMAND ferry::command build ${given_SOURCES} ${given_FUNCTIONS}
            "$<FILTER:${flags};$<TARGET_PROPERTY:${target},COMPILE_OPTIONS>,INCLUDE,${arithmetic}>"
            ${given_OPTIONS}
            "$<$<BOOL:${includes}>:-I$<JOIN:${includes},;-I>>"
            "$<$<BOOL:${definitions}>:-D$<JOIN:${definitions},;-D>>"
            -o ${folder}/${name}.o --depfile ${folder}/${name}.d
    DEPENDS ${given_SOURCES} ${given_DEPENDS} ferry::command
    DEPFILE ${folder}/${name}.d
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    COMMAND_EXPAND_LISTS VERBATIM)
  target_sources(${target} PRIVATE ${outputs})
  set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES ferry::ferry)
  set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_LIBRARIES ferry::ferry)
endfunction()
