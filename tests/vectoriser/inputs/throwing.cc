// Items 40 to 42 throw their index. Each item's four results are: started, finished, destroyed, unused.
#include <stdexcept>
#include <string>

#include "columns.h"

struct Tally {
  double* count;
  ~Tally() { *count = *count == 1 ? 2 : 1; }
};

ITEM(throws_after_writing) {
  Tally tally{&c->out[4 * i + 2]};
  c->out[4 * i] = 1;
  for (long k = 0; k < c->parameter; ++k) {
    if (i >= 40 && i <= 42 && k == 3) throw std::runtime_error(std::to_string(i) + " at " + std::to_string(k));
    c->out[4 * i + 3] += c->x[i];
  }
  c->out[4 * i + 1] = 1;
}

ITEM(throws_before_writing) {
  if (i >= 40 && i <= 42) {
    c->out[4 * i] = c->out[4 * i + 2] = 1;
    throw std::runtime_error(std::to_string(i) + " at 3");
  }
  c->out[4 * i] = c->out[4 * i + 1] = c->out[4 * i + 2] = 1;
}
