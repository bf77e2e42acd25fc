_Thread_local double c_rate = 1;
static __thread double hidden = 1;

void set_hidden(double x) { hidden = x; }
double get_hidden(void) { return hidden; }
