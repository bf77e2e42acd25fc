#include <dlfcn.h>

int main(int count, char **arguments) {
  return ((int (*)(const char *))dlsym(dlopen("./steps.so", RTLD_NOW), "steps"))(arguments[1]);
}
