/* ferry's C interface. A function returns 0 for success, or else a status as the `ferry` command does:
   1 if the code or data is at fault, 2 for wrong usage, 3 for the environment, 4 for a bug in ferry. */
#ifndef FERRY_FERRY_H
#define FERRY_FERRY_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Calls body(i, context) for each i below n, in parallel and in any order, on the device that FERRY_DEVICE
 * names. */
int ferry_for_each(size_t n, void (*body)(size_t i, void* context), void* context);

/* The sum of term(i, context) for each i below n, in an order that depends on n alone. */
int ferry_sum(size_t n, double (*term)(size_t i, void* context), void* context, double* total);

/* Combines *result and term(i, context) for each i below n, in that order, as a binary tree. */
int ferry_reduce(size_t n, double (*term)(size_t i, void* context), double (*combine)(double, double),
                 void* context, double* result);

typedef struct ferry_tolerance {
  double relative;
  double absolute;
  size_t max_evaluations; /* 0 leaves it to the method */
} ferry_tolerance;

typedef struct ferry_integral {
  double value;
  double error;
  size_t evaluations;
  int converged;
} ferry_integral;

/* An integral that does not converge still fills its result. The status is then 1, and outside an item
   ferry_last_error gives the reason. A null tolerance means 1e-10 relative and 1e-14 absolute. */
int ferry_integrate(double (*f)(double x, void* context), void* context, double from, double to,
                    const ferry_tolerance* tolerance, ferry_integral* result);

/* One integral over x for each i below n. */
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

/* The message of the calling thread's latest failure. It lasts until the next. */
const char* ferry_last_error(void);

#ifdef __cplusplus
}
#endif

#endif
