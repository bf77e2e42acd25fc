#ifdef BY_THREAD
#include <omp.h>
static long slot[64];
long term(int i) { return slot[omp_get_thread_num()] = i; }
#else
long term(int i) { return i; }
#endif
