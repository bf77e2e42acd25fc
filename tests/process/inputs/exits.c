#include <ferry/ferry.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { count = 1000, size = 4096 };
static volatile char *memory;

/* As a static vector's destructor does. */
static void clean_up(void) {
  munmap((void *)memory, size);
  usleep(50000);
  puts("cleaned up");
}

static void item(size_t i, void *word) {
  const char how = *(const char *)word;
  do {
    usleep(100);
    memory[i] = 1;
  } while (how == 's' && i > 100); /* stuck */
  if (how == 'a' || i == (how == 'l' ? count - 100 : 100)) exit(7);
}

int main(int argc, char **argv) {
  memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  atexit(clean_up);
  return ferry_for_each(count, item, argv[1]);
}
