#include <ferry/ferry.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { count = 100000 };
static pthread_t main_thread;
static int *first;

static void one(size_t i, void *out) { ((int *)out)[i] = 1; }
static void two(size_t i, void *out) { (*(int **)out)[i] = 2 * first[i]; }

static void *go_on(void *second) {
  pthread_join(main_thread, NULL);
  if (ferry_for_each(count, two, &second) != 0) puts(ferry_last_error());
  printf("%d %d\n", first[9], ((int *)second)[9]);
  return NULL;
}

int main(void) {
  pthread_t other;
  main_thread = pthread_self();
  first = calloc(count, sizeof(int));
  ferry_for_each(count, one, first);
  pthread_create(&other, NULL, go_on, calloc(count, sizeof(int)));
  pthread_exit(NULL);
}
