// Whole steps of simulations, each written once for all of backend.hpp's backends.
#include "steps_irregular.hpp"
#include "steps_regular.hpp"

int main(int count, char** arguments) {
  using namespace bench;
  return run_job({{"cg", conjugate_gradients<Backend>},
                  {"stencil", stencil<Backend>},
                  {"multigrid", multigrid<Backend>},
                  {"mesh", unstructured_mesh<Backend, Vector<Backend, double>>},
                  {"mesh-new", unstructured_mesh<Backend, Uninitialised<Backend, double>>},
                  {"particles", particles<Backend>},
                  {"chain", chain<Backend>},
                  {"look-ups", look_ups<Backend>},
                  {"search", breadth_first_search<Backend>},
                  {"histogram", histogram<Backend>}},
                 count, arguments);
}
