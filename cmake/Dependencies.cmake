find_package(LLVM 22.1 REQUIRED CONFIG HINTS /usr/lib/llvm-22)
find_library(FERRY_CLANG_LIBRARY clang-cpp HINTS ${LLVM_LIBRARY_DIR} NO_DEFAULT_PATH REQUIRED)
find_program(FERRY_CLANG clang HINTS ${LLVM_TOOLS_BINARY_DIR} NO_DEFAULT_PATH REQUIRED)
find_program(FERRY_LLVM_LINK llvm-link HINTS ${LLVM_TOOLS_BINARY_DIR} NO_DEFAULT_PATH REQUIRED)
find_program(FERRY_LLVM_EXTRACT llvm-extract HINTS ${LLVM_TOOLS_BINARY_DIR} NO_DEFAULT_PATH REQUIRED)
find_package(FastFloat REQUIRED)
find_package(fmt REQUIRED)
find_package(Threads REQUIRED)

# Linked dynamically: its versioned symbols cannot clash with a host program's own LLVM.
add_library(ferry-llvm INTERFACE)
target_include_directories(ferry-llvm SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS})
target_link_libraries(ferry-llvm INTERFACE LLVM)
# These libraries spend their time inside LLVM, so -O1 only shortens the build.
target_compile_options(ferry-llvm INTERFACE -O1)

find_file(FERRY_LIBDEVICE libdevice.10.bc
  HINTS ENV CUDA_HOME ENV CUDA_PATH /usr/local/cuda /usr/lib/nvidia-cuda-toolkit
        ${PROJECT_BINARY_DIR}/nvvm/nvidia/cu13
  PATH_SUFFIXES nvvm/libdevice libdevice nvidia/cu13/nvvm/libdevice
  DOC "NVIDIA's mathematical library for GPUs")
if(NOT FERRY_LIBDEVICE)
  message(WARNING "libdevice.10.bc was not found, so this ferry runs on the CPU alone. "
                  "Install the CUDA toolkit or set FERRY_LIBDEVICE.")
endif()
