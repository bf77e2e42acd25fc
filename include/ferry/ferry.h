/* ferry's C interface. A function returns 0 for success, or else a status as the `ferry` command does:
   1 if the code or data is at fault, 2 for wrong usage, 3 for the environment, 4 for a bug in ferry. */
#ifndef FERRY_FERRY_H
#define FERRY_FERRY_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Calls body(i, context) for each i below n, in parallel and in any order, on the device that FERRY_DEVICE
 * names. */
int ferry_for_each(size_t n, void (*body)(size_t i, void* context), void* context);

/* The message of the calling thread's latest failure. It lasts until the next. */
const char* ferry_last_error(void);

#ifdef __cplusplus
}
#endif

#endif
