#pragma once

#include_next <dlfcn.h>
// It has _dl_find_object, and needs the above.
#include <link.h>
