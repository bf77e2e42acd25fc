static long step = 100;

__attribute__((weak)) long bonus(void) { return 0; }
long offset(long x) { return x + step + bonus(); }
