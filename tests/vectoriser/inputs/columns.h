/* What every test item is given. */
#pragma once

struct columns {
  const double* x;
  const long* key;
  double* out; /* four for each item */
  long count;
  long parameter;
};

#ifdef __cplusplus
#define ITEM(name) extern "C" void name(long i, const struct columns* c)
#else
#define ITEM(name) void name(long i, const struct columns* c)
#endif
