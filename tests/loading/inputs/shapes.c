#include <stdbool.h>

#include "shapes.h"

Floats scale(Floats v, float by) { return (Floats){v.x * by, v.y * by, v.z * by}; }
Mixed heavier(Mixed m, Tiny t) { return (Mixed){m.tag + t.bytes[2], m.weight + 1}; }
Large grow(Large l) { l.cells[l.count++] = 9; return l; }
double total(const Large *l) { return l->cells[0] + l->cells[4] + l->count; }
void bump(Mixed *m) { m->weight += m->tag; }
static bool odd(unsigned char n, bool invert) { return n % 2 != invert; }
long double halve(long double x) { return x / 2; }
__int128 widen(long long x, signed char by) { return (__int128)x * x * by; }
double pick(const double *table, int at) { return table[at]; }

static const Mixed known[] = {{'a', 1}, {'b', 2}};
const Mixed *find(int at) { return at < 2 ? &known[at] : 0; }
