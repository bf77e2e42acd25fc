#include "model.h"

static long step = 3;

namespace {
struct Hidden : Model {
  long apply(long x) const override { return step * offset(x); }
};
}

Model *make_model() { return new Hidden; }
