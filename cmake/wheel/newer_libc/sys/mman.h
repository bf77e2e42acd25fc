#pragma once

#include_next <sys/mman.h>

#define MREMAP_DONTUNMAP 4
