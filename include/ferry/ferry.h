/* ferry's C interface. A function returns 0 for success, or else a status as the `ferry` command does:
   1 if the code or data is at fault, 2 for wrong usage, 3 for the environment, 4 for a bug in ferry. */
#ifndef FERRY_FERRY_H
#define FERRY_FERRY_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Such as "0.1.0". */
const char* ferry_version(void);

/* Options. Each holds for the calling thread's later calls, NAME_map included. Null or 0 leaves the choice to
   FERRY_DEVICE, FERRY_THREADS and FERRY_LOG again. */
int ferry_set_device(const char* name); /* "auto", "cpu", "gpu", "gpu:N" or "emulated" */
int ferry_set_threads(unsigned threads);
void ferry_set_verbose(int verbose);
/* For integrals in several dimensions: "auto", "cubature" or "sampling". */
int ferry_set_method(const char* name, uint64_t seed);

/* Calls body(i, context) for each i below n, in parallel and in any order. */
int ferry_for_each(size_t n, void (*body)(size_t i, void* context), void* context);

/* The sum of term(i, context) for each i below n, in an order that depends on n alone. */
int ferry_sum(size_t n, double (*term)(size_t i, void* context), void* context, double* total);

/* Combines *result and term(i, context) for each i below n, in that order, as a binary tree. */
int ferry_reduce(size_t n, double (*term)(size_t i, void* context), double (*combine)(double, double),
                 void* context, double* result);

/* The same for values of `size` bytes, up to 256. `term` fills *value, and `combine` replaces *left. */
int ferry_reduce_values(size_t n, size_t size, void (*term)(size_t i, void* value, void* context),
                        void (*combine)(void* left, const void* right), void* context, void* result);

typedef struct ferry_tolerance {
  double relative;
  double absolute;
  size_t max_evaluations; /* 0 leaves it to the method */
} ferry_tolerance;

typedef enum ferry_verdict {
  ferry_converged,
  ferry_out_of_evaluations,
  ferry_rounding,
  ferry_divergent,
  ferry_not_finite,
  ferry_bad_limits,
  ferry_slow_tail,
  ferry_all_zero
} ferry_verdict;

typedef struct ferry_integral {
  double value;
  double error;
  size_t evaluations;
  int converged;
  ferry_verdict verdict;
  double point; /* in one dimension, unless it converged: where the trouble is worst */
} ferry_integral;

/* An integral that does not converge still fills its result. The status is then 1, and outside an item
   ferry_last_error gives the reason. A null tolerance means 1e-10 relative and 1e-14 absolute. */
int ferry_integrate(double (*f)(double x, void* context), void* context, double from, double to,
                    const ferry_tolerance* tolerance, ferry_integral* result);

/* The same, with places where f jumps, is singular or has a narrow peak. */
int ferry_integrate_with_breaks(double (*f)(double x, void* context), void* context, double from, double to,
                                const double* breaks, size_t break_count, const ferry_tolerance* tolerance,
                                ferry_integral* result);

/* One integral over x for each i below n: the rows of a batch, or the components of a vector. */
int ferry_integrate_each(size_t n, double (*f)(double x, size_t i, void* context), void* context, double from,
                         double to, const ferry_tolerance* tolerance, ferry_integral* results);

/* The integral over a box of up to 32 dimensions. */
int ferry_integrate_box(double (*f)(const double* x, void* context), void* context, size_t dimensions,
                        const double* from, const double* to, const ferry_tolerance* tolerance,
                        ferry_integral* result);

typedef struct ferry_random_bits {
  uint64_t first;
  uint64_t second;
} ferry_random_bits;

/* Draws 2 * block and 2 * block + 1 of ferry::Random(seed, stream). */
ferry_random_bits ferry_random_block(uint64_t seed, uint64_t stream, uint64_t block);

/* A number between 0 and 1, and never either. */
double ferry_uniform_from_bits(uint64_t bits);

/* The stream of ferry::Random(seed, stream). Start it as `ferry_random random = {seed, stream};`. */
typedef struct ferry_random {
  uint64_t seed;
  uint64_t stream;
  uint64_t position;
  ferry_random_bits block;
} ferry_random;

uint64_t ferry_random_next(ferry_random* random);
double ferry_random_uniform(ferry_random* random); /* between 0 and 1, and never either */
double ferry_random_normal(ferry_random* random);  /* standard normal, from two draws */

/* An array that stays on the GPU between launches. Its fields are the library's. */
typedef struct ferry_array {
  void* data;
  void* storage;
} ferry_array;

/* Its bytes start as zeros. */
int ferry_create_array(size_t count, size_t element_size, ferry_array* array);
void ferry_free_array(ferry_array* array);
/* For an item. Anywhere else it gives null. */
void* ferry_array_elements(const ferry_array* array);
/* For the host, which may use the elements until it closes the array. */
int ferry_open_array(const ferry_array* array, int for_writing, void** elements);
void ferry_close_array(const ferry_array* array);

typedef struct ferry_module ferry_module;
typedef struct ferry_function ferry_function;

/* Compiles and links C, C++ or Lua files. Both lists end with a null pointer, and `flags` may be null. */
int ferry_load(const char* const* files, const char* const* flags, ferry_module** module);
/* The same for source text. The ending of `name` gives the language. */
int ferry_load_string(const char* text, const char* name, const char* const* flags, ferry_module** module);
/* The module's functions stay valid. */
void ferry_free_module(ferry_module* module);
/* Null past the last. */
const char* ferry_function_name_at(const ferry_module* module, size_t index);

/* `signature` is checked, and has the form "double(double, const int *)". A pointer to a struct matches any
   pointer. Null takes the function as it is declared; a Lua function's parameters are then doubles. */
int ferry_find_function(const ferry_module* module, const char* name, const char* signature,
                        ferry_function** function);
void ferry_free_function(ferry_function* function);
const char* ferry_function_signature(const ferry_function* function);

typedef void (*ferry_pointer)(void);

/* An ordinary function pointer, once cast to its type. It is valid as long as the function or its module.
 * Null, with ferry_last_error, if its machine code cannot be built. */
ferry_pointer ferry_function_pointer(const ferry_function* function);

/* An array with an element for each item, or else one value that every item gets. For a pointer parameter,
   the elements are what it points to, and the one value is `data` itself. */
typedef struct ferry_argument {
  const void* data;
  int is_array;
} ferry_argument;

/* Calls the function n times, in parallel. An array for a pointer to non-const is updated. */
int ferry_map(const ferry_function* function, size_t n, const ferry_argument* arguments,
              size_t argument_count, void* results);

/* Each argument points to a parameter's value, or is null for a variable of integration. `from` and `to` have
   one limit for each variable. */
int ferry_integrate_function(const ferry_function* function, const void* const* arguments,
                             size_t argument_count, const double* from, const double* to,
                             const ferry_tolerance* tolerance, ferry_integral* result);

/* The library owns every ferry_device and ferry_report, so later versions can add fields at their ends. */
typedef struct ferry_device {
  const char* name;
  const char* description; /* what it is, or why it is not available */
  int available;
} ferry_device;

/* Null past the last. */
const ferry_device* ferry_device_at(size_t index);

typedef struct ferry_report {
  const char* device;
  const char* reason; /* why that device */
  const char* note;   /* such as why the loop stayed scalar */
  size_t items;
  unsigned lanes;
  unsigned rounds;
  unsigned compilations;
  size_t bytes_to_device;
  size_t bytes_from_device;
  double compile_seconds;
  double kernel_seconds;
  double total_seconds;
} ferry_report;

/* What the calling thread's latest launch did. It lasts until the thread asks again. */
const ferry_report* ferry_last_report(void);

/* The message of the calling thread's latest failure. It lasts until the next. */
const char* ferry_last_error(void);

#ifdef __cplusplus
}
#endif

#endif
