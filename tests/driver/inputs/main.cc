#include <dlfcn.h>

#include <cstdio>
#include <ferry/ferry.hpp>

#include "model.h"

static void run(const Model *model) {
  long results[3];
  try {
    ferry::for_each(3, [&](std::size_t i) { results[i] = model->apply(i); });
    std::printf("%ld %ld %ld\n", results[0], results[1], results[2]);
  } catch (const ferry::Error &error) {
    std::printf("%s\n", error.what());
  }
}

int main(int count, char **plugins) {
#ifdef PLUGINS
  for (int k = 1; k < count; ++k) {
    void *plugin = dlopen(plugins[k], RTLD_NOW);
    run(reinterpret_cast<Model *(*)()>(dlsym(plugin, "make_model"))());
    dlclose(plugin);
  }
#else
  run(make_model());
#endif
}
