#include <assert.h>

#include "option.h"

double price(const struct option* o) {
  assert(o->kind == 'C' || o->kind == 'P');
  /* The lattice's error halves when its steps double, so two lattices cancel most of it. */
  return 2 * lattice_value(o, most_steps) - lattice_value(o, most_steps / 2);
}
