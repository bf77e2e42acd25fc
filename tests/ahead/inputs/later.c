/* Stands for an object in a format that does not exist yet. Only the start of its table is known. */
#include <ferry/ferry.h>
#include <stdio.h>

void ferry_register_precompiled(const void *table);

static void body(size_t i, void *context) { puts("ran"); }

int main(void) {
  static void (*const loops[])(size_t, void *) = {body, NULL};
  static const struct {
    uint32_t format, loop_count;
    const void *loops;
  } table = {1000, 1, loops};
  ferry_register_precompiled(&table);
  const int status = ferry_for_each(1, body, NULL);
  fputs(ferry_last_error(), stderr);
  return status;
}
