#pragma once

#include <sys/syscall.h>
#include_next <unistd.h>

static inline pid_t gettid() { return syscall(SYS_gettid); }
