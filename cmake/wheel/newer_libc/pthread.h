#pragma once

#include <bits/types/sigset_t.h>
#include_next <pthread.h>

// ferry wraps it, and never calls it.
extern "C" int pthread_attr_setsigmask_np(pthread_attr_t*, const sigset_t*);
