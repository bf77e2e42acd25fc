/* Loading, maps, options and reports through <ferry/ferry.h>, on the device that the argument names. */
#include <ferry/ferry.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) ((condition) ? (void)0 : (printf("line %d: %s\n", __LINE__, ferry_last_error()), exit(1)))
#define FAILS(status, call, words) CHECK((call) == (status) && strstr(ferry_last_error(), words))

static const char *const source =
    "double scale(double x, int k) { return x * k * FACTOR; }\n"
    "void count(long *calls, const float *step) { *calls += *step; }\n"
    "double plane(double x, double y, double z) { return x * y + z; }\n";

int main(int argc, char **argv) {
  const ferry_device *device;
  for (size_t k = 0; (device = ferry_device_at(k)) && strcmp(device->name, argv[argc - 1]) != 0;) ++k;
  CHECK(device != NULL);
  if (!device->available) return 77;
  FAILS(2, ferry_set_device("cpv"), "did you mean 'cpu'");
  FAILS(2, ferry_set_threads(1000000), "limit");
  CHECK(ferry_set_device(device->name) == 0 && ferry_set_threads(2) == 0);

  ferry_module *module;
  ferry_function *scale, *count, *plane;
  FAILS(1, ferry_load((const char *[]){"absent.c", NULL}, NULL, &module), "cannot read absent.c");
  FAILS(2, ferry_load(NULL, NULL, &module), "null pointer");
  CHECK(ferry_load_string(source, "model.c", (const char *[]){"-DFACTOR=10", NULL}, &module) == 0);
  CHECK(strcmp(ferry_function_name_at(module, 1), "count") == 0 && !ferry_function_name_at(module, 3));
  FAILS(1, ferry_find_function(module, "scale", "double(double, double)", &scale), "double scale(double, int)");
  FAILS(2, ferry_find_function(module, "scale", "double(real, int)", &scale), "'real' is not a type");
  CHECK(ferry_find_function(module, "scale", "double(double, int)", &scale) == 0);
  CHECK(ferry_find_function(module, "count", "void(long *, const float *)", &count) == 0);
  CHECK(ferry_find_function(module, "plane", NULL, &plane) == 0);
  ferry_free_module(module);
  CHECK(strcmp(ferry_function_signature(plane), "double(double, double, double)") == 0);
  CHECK(((double (*)(double, int))ferry_function_pointer(scale))(2, 3) == 60);

  const double xs[] = {1, 2, 3};
  const int k = 2;
  double results[3];
  const ferry_argument arguments[] = {{xs, 1}, {&k, 0}};
  FAILS(2, ferry_map(scale, 3, arguments, 1, results), "has 2 parameters");
  CHECK(ferry_map(scale, 3, arguments, 2, results) == 0 && results[0] == 20 && results[2] == 60);
  const ferry_report *report = ferry_last_report();
  CHECK(strcmp(report->device, device->name) == 0 && report->items == 3 && report->compilations == 1);

  long calls[] = {1, 2};
  const float step = 5;
  CHECK(ferry_map(count, 2, (ferry_argument[]){{calls, 1}, {&step, 0}}, 2, NULL) == 0 && calls[1] == 7);

  ferry_integral integral;
  const double from[] = {0, 0}, to[] = {1, 2};
  CHECK(ferry_integrate_function(scale, (const void *[]){NULL, &k}, 2, from, to, NULL, &integral) == 0);
  CHECK(fabs(integral.value - 10) < 1e-9);
  CHECK(ferry_integrate_function(plane, (const void *[]){NULL, NULL, &xs[2]}, 3, from, to, NULL, &integral) == 0);
  CHECK(fabs(integral.value - 7) < 1e-9);
  FAILS(1, ferry_integrate_function(scale, (const void *[]){xs, NULL}, 2, from, to, NULL, &integral), "a variable");

  ferry_function *halve;
  CHECK(ferry_load_string("function halve(x) return x / 2 end", "model.lua", NULL, &module) == 0);
  CHECK(ferry_find_function(module, "halve", "float(int)", &halve) == 0);
  float half;
  CHECK(ferry_map(halve, 1, (ferry_argument[]){{&(int){5}, 1}}, 1, &half) == 0 && half == 2.5);
  ferry_free_module(module);
  ferry_free_function(halve), ferry_free_function(scale), ferry_free_function(count), ferry_free_function(plane);
}
