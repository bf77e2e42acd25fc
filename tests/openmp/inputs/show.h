#include <stdio.h>

static void show(const char* name, const void* data, size_t bytes) {
  unsigned long sum = 0;
  for (size_t k = 0; k < bytes; ++k) sum = sum * 31 + ((const unsigned char*)data)[k];
  printf("%s %lx\n", name, sum);
}
#define SHOW(variable) show(#variable, &variable, sizeof variable)
