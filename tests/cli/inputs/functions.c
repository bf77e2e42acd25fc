#define _GNU_SOURCE
#include <assert.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#ifndef SCALE
#define SCALE 1
#endif

double product(double x, double y) { return SCALE * x * y; }

enum side { buy, sell };
struct order {
  char symbol[8];
  enum side side;
  bool urgent;
  unsigned lots : 4;
  int offset : 5;
  float price;
  __int128 id;
};

struct order amend(struct order order) {
  order.symbol[0] = '=';
  order.side = order.side == buy ? sell : buy;
  order.urgent = !order.urgent;
  order.lots += 1;
  order.offset = -order.offset;
  order.price *= 2;
  order.id *= 10;
  return order;
}

int divide(int a, int b, int* remainder) {
  *remainder = a % b;
  return a / b;
}

struct particle {
  double x, v;
};

void step(struct particle* p, double dt) { p->x += p->v * dt; }

struct node {
  double value;
  struct node* next;
};

double first(const struct node* list) { return list->value; }

double total(const double* values, int count) {
  double sum = 0;
  for (int i = 0; i < count; i++) sum += values[i];
  return sum;
}

void nothing(double x) { (void)x; }

double asserts(double x) {
  assert(x < 3);
  return x;
}

double reads_at(intptr_t x) { return *(volatile double*)x; }

double exits(double x) {
  if (x > 2) exit(0);
  return x;
}

double recurses(double x) {
  volatile double frame[100] = {x};
  return x < 3 ? x : recurses(x + 1) + frame[0];
}

double opens_a_file(double x) { return x > 100 && fopen("rates.txt", "r") ? 0 : x; }

double sleeps(double x) {
  usleep(400);
  return x;
}

double recurses_off_the_main_thread(double x) { return gettid() == getpid() ? sleeps(x) : recurses(x); }

/* Differs on its second run. */
double drifts(double x) {
  static int runs;
  return x == 3 ? x + 0.5 * runs++ : x;
}
