// The CUDA driver, opened on first use: a program may fork before then, and a machine may have none.
// The declarations follow cuda.h, so that ferry builds without the toolkit.
#pragma once

#include <cstddef>
#include <cstdint>

namespace ferry::runtime::cuda {

using Result = int;
using Handle = void*;  // a context, module, function, stream, event, graph or node
using Pointer = std::uint64_t;

inline constexpr Result out_of_memory = 2;
inline constexpr Result launch_timed_out = 702;
inline constexpr int relaxed_capture_mode = 2;
inline constexpr int pointer_buffer_id = 7;
inline constexpr unsigned stream_non_blocking = 1;
inline constexpr std::uintptr_t legacy_stream = 1;
inline constexpr unsigned event_without_time = 2;
inline constexpr int limit_stack_size = 0;
inline constexpr int function_local_size = 3;
inline constexpr int function_registers = 4;
inline constexpr int jit_error_log = 5;
inline constexpr int jit_error_log_size = 6;
inline constexpr int jit_optimisation_level = 7;
inline constexpr int multiprocessor_count = 16;
inline constexpr int kernel_time_is_limited = 17;
inline constexpr int capability_major = 75;
inline constexpr int capability_minor = 76;
inline constexpr int virtual_memory_supported = 102;

struct Location {
  int type = 1;  // a device
  int id = 0;
};

struct AllocationProperties {
  int type = 1;  // pinned
  int handle_types = 0;
  Location location;
  void* windows_metadata = nullptr;
  std::uint64_t flags = 0;
};

struct AccessDescription {
  Location location;
  int flags = 3;  // read and write
};

struct KernelNode {
  Handle function;
  unsigned blocks[3];
  unsigned block_threads[3];
  unsigned shared_bytes;
  void** parameters;
  void** extra = nullptr;
};

// X(member, symbol, parameters...)
#define FERRY_CUDA_FUNCTIONS(X)                                                                            \
  X(initialise, cuInit, unsigned)                                                                          \
  X(error_string, cuGetErrorString, Result, const char**)                                                  \
  X(device_count, cuDeviceGetCount, int*)                                                                  \
  X(device_get, cuDeviceGet, int*, int)                                                                    \
  X(device_name, cuDeviceGetName, char*, int, int)                                                         \
  X(device_memory, cuDeviceTotalMem_v2, std::size_t*, int)                                                 \
  X(device_attribute, cuDeviceGetAttribute, int*, int, int)                                                \
  X(retain_context, cuDevicePrimaryCtxRetain, Handle*, int)                                                \
  X(push_context, cuCtxPushCurrent_v2, Handle)                                                             \
  X(pop_context, cuCtxPopCurrent_v2, Handle*)                                                              \
  X(exchange_capture_mode, cuThreadExchangeStreamCaptureMode, int*)                                        \
  X(pointer_attribute, cuPointerGetAttribute, void*, int, Pointer)                                         \
  X(get_limit, cuCtxGetLimit, std::size_t*, int)                                                           \
  X(set_limit, cuCtxSetLimit, int, std::size_t)                                                            \
  X(create_stream, cuStreamCreate, Handle*, unsigned)                                                      \
  X(wait, cuStreamSynchronize, Handle)                                                                     \
  X(memory_info, cuMemGetInfo_v2, std::size_t*, std::size_t*)                                              \
  X(allocate, cuMemAlloc_v2, Pointer*, std::size_t)                                                        \
  X(release, cuMemFree_v2, Pointer)                                                                        \
  X(allocate_pinned, cuMemHostAlloc, void**, std::size_t, unsigned)                                        \
  X(upload, cuMemcpyHtoDAsync_v2, Pointer, const void*, std::size_t, Handle)                               \
  X(download, cuMemcpyDtoHAsync_v2, void*, Pointer, std::size_t, Handle)                                   \
  X(copy, cuMemcpyDtoDAsync_v2, Pointer, Pointer, std::size_t, Handle)                                     \
  X(create_event, cuEventCreate, Handle*, unsigned)                                                        \
  X(destroy_event, cuEventDestroy_v2, Handle)                                                              \
  X(query_event, cuEventQuery, Handle)                                                                     \
  X(wait_for_event, cuEventSynchronize, Handle)                                                            \
  X(wait_in_stream, cuStreamWaitEvent, Handle, Handle, unsigned)                                           \
  X(record_event, cuEventRecord, Handle, Handle)                                                           \
  X(elapsed_milliseconds, cuEventElapsedTime, float*, Handle, Handle)                                      \
  X(fill, cuMemsetD8Async, Pointer, unsigned char, std::size_t, Handle)                                    \
  X(granularity, cuMemGetAllocationGranularity, std::size_t*, const AllocationProperties*, int)            \
  X(reserve_addresses, cuMemAddressReserve, Pointer*, std::size_t, std::size_t, Pointer, std::uint64_t)    \
  X(free_addresses, cuMemAddressFree, Pointer, std::size_t)                                                \
  X(create_memory, cuMemCreate, std::uint64_t*, std::size_t, const AllocationProperties*, std::uint64_t)   \
  X(release_memory, cuMemRelease, std::uint64_t)                                                           \
  X(map, cuMemMap, Pointer, std::size_t, std::size_t, std::uint64_t, std::uint64_t)                        \
  X(unmap, cuMemUnmap, Pointer, std::size_t)                                                               \
  X(set_access, cuMemSetAccess, Pointer, std::size_t, const AccessDescription*, std::size_t)               \
  X(load_module, cuModuleLoadDataEx, Handle*, const void*, unsigned, int*, void**)                         \
  X(unload_module, cuModuleUnload, Handle)                                                                 \
  X(get_function, cuModuleGetFunction, Handle*, Handle, const char*)                                       \
  X(get_global, cuModuleGetGlobal_v2, Pointer*, std::size_t*, Handle, const char*)                         \
  X(function_attribute, cuFuncGetAttribute, int*, int, Handle)                                             \
  X(create_graph, cuGraphCreate, Handle*, unsigned)                                                        \
  X(destroy_graph, cuGraphDestroy, Handle)                                                                 \
  X(add_kernel_node, cuGraphAddKernelNode, Handle*, Handle, const Handle*, std::size_t, const KernelNode*) \
  X(instantiate_graph, cuGraphInstantiateWithFlags, Handle*, Handle, unsigned long long)                   \
  X(destroy_executable, cuGraphExecDestroy, Handle)                                                        \
  X(set_kernel_node, cuGraphExecKernelNodeSetParams, Handle, Handle, const KernelNode*)                    \
  X(launch_graph, cuGraphLaunch, Handle, Handle)                                                           \
  X(launch, cuLaunchKernel, Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,  \
    Handle, void**, void**)

struct Driver {
#define FERRY_DECLARE(member, symbol, ...) \
  Result (*member)(__VA_ARGS__) = nullptr;  // NOLINT(bugprone-macro-*)
  FERRY_CUDA_FUNCTIONS(FERRY_DECLARE)
#undef FERRY_DECLARE
};

/// Throws NeedsCpu, saying what is missing, if there is no working driver.
const Driver& driver();

/// By ferry or by the application.
bool is_driver_loaded();

int count_devices();
/// The driver's number for it. Throws if ferry cannot use it.
int usable_device(int index);
int attribute(int device, int which);
/// 75 for sm_75.
int capability_of(int device);

/// Throws unless the result is success. `doing` completes "the GPU failed to ...".
void check(Result result, const char* doing);

}  // namespace ferry::runtime::cuda
