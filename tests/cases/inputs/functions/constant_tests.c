/* __builtin_constant_p sees no constant through a pointer, however much a kernel inlines. */
static int is_constant(int value) { return __builtin_constant_p(value); }
static int is_odd(int value) { return value % 2; }
int (*volatile tests[])(int) = {is_constant, is_odd};

double f(double x) { return tests[x > 2](7); }
