#include <stdio.h>

int fail(void) { return 999; }
int cuInit(unsigned flags) { return 0; }
int cuDriverGetVersion(int *version) { return *version = VERSION, 0; }
int cuDeviceGetCount(int *count) { return *count = 2, 0; }
int cuDeviceGet(int *device, int index) { return fprintf(stderr, "opened %d\n", index), fail(); }
