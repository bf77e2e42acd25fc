#ifdef BY_THREAD
#include <omp.h>
static long slot[64];
long term(int i) { return slot[omp_get_thread_num()] = i; }
#elif defined IN_CHUNKS
static long latest[20];
long term(int i) { return latest[i / 50] = i % 50 == 0 ? i : latest[i / 50] + 1; }
#else
long term(int i) { return i; }
#endif
