#include <stdlib.h>

#include "show.h"

enum { planes = 6, rows = 10, columns = 20 };
static double u[planes][rows][columns], v[planes][rows][columns];
static long grid[40][30];

// The second call reads what its neighbours write.
static void blur(int height, int width, long* to, const long* from) {
#pragma omp parallel for  // items: 1064
  for (int y = 1; y < height - 1; ++y)
    for (int x = 1; x < width - 1; ++x) to[y * width + x] = from[y * width + x - 1] + from[y * width + x + 1] % 7;
}

static void stencil(int ny, int nx, double (*to)[ny][nx], double (*from)[ny][nx]) {
  double sides[64];
#pragma omp for  // items: 576
  for (int z = 1; z < planes - 1; ++z) {
    for (int y = 1; y < ny - 1; ++y) {
      for (int x = 0; x < nx; ++x) sides[x] = from[z][y - 1][x] + from[z][y + 1][x] + from[z - 1][y][x];
      for (int x = 1; x < nx - 1; ++x) to[z][y][x] += sides[x - 1] + 2 * sides[x + 1];
    }
  }
}

static long inside(int halo, int height, int width, long* cells) {
  long total = 0;
#pragma omp parallel for reduction(+ : total)  // items: 936
  for (int y = halo; y < height - halo; ++y)
    for (int x = halo; x < width - halo; ++x) total += cells[x + y * width] += y;
  return total;
}

static void mirror(unsigned height, unsigned width, long* to, const long* from) {
#pragma omp parallel for  // items: 1200
  for (unsigned y = 0; y < height; ++y)
    for (unsigned x = 0; x < width; ++x) to[y * width + x] = from[y * width + width - 1 - x];
}

// All turns meet, since the index wraps.
static void wrap(unsigned width, unsigned half) {
  static long bins[40][8];
#pragma omp parallel for  // items: 40
  for (int y = 0; y < 40; ++y)
    for (unsigned x = 0; x < width; x += 2) bins[y][x * half] = bins[y][x * half] * 3 + x;
  SHOW(bins);
}

struct Field {
  int height, width;
  long *now, *next;
};

// The second call reads, at places that only the items know, what its neighbours write.
static void turn_round(struct Field* field) {
  const int height = field->height;
#pragma omp parallel for  // items: 4800
  for (int y = 0; y < height; ++y)
    for (int x = 0; x != field->width; ++x)
      if (x % 5 != 0) field->next[y * field->width + x] = field->now[y * field->width + (x + 1) % field->width] + 1;
}

// Without a field, neither inner loop has a turn.
static void add_any(const struct Field* field, int width) {
#pragma omp parallel for  // items: 40
  for (int y = 0; y < 40; ++y) {
    if (field != NULL)
      for (int x = 0; x < field->width; ++x) grid[y][x] = 1;
    for (int x = 0; x < width; ++x) grid[y][x] += field->now[x];
  }
}

static void irregular(int height, int width) {
  static long cells[80 * 120], others[80 * 120];
  long* heap = calloc(height * width, sizeof(long));
#pragma omp parallel for  // items: 2440
  for (int y = 0; y < height; ++y)
    for (int x = y % 2; x < width; x += 2) cells[y * width + x] = x * y;
#pragma omp parallel for  // items: 1600
  for (int y = 0; y < height; ++y)
    for (int x = y; x < height; ++x) cells[y * width + x] += 3;
#pragma omp parallel for collapse(2)  // items: 4800
  for (int z = 0; z < height / 4; ++z)
    for (int y = 0; y < 4; ++y)
      for (int x = 0; x < width; ++x) others[(z * 4 + y) * width + x] = cells[(z * 4 + y) * width + x] + z;
  turn_round(&(struct Field){height, width, others, heap});
  turn_round(&(struct Field){height, width, heap, heap});
  show("heap", heap, height * width * sizeof(long));
  free(heap);
}

static void by_hand(int width) {
  static struct Pair {
    short x, y;
  } pairs[40][30], copies[40][30];
  float total = 0;
#pragma omp parallel for  // items: 1160
  for (int y = 0; y < 40; ++y) {
    int parts[3];
    grid[y][0] = y;
    long* cell = &grid[y][width - 1];
    for (int x = 1, twice = 2; x < width; ++x, twice += 2) {
      for (int k = 0; k < 3; ++k) parts[k] = k * x + y;
      *cell-- = twice;
      pairs[y][x] = (struct Pair){parts[1], parts[2]};
    }
  }
#pragma omp parallel for reduction(+ : total)  // items: 1200
  for (int y = 0; y < 40; ++y)
    for (int x = 0; x < width; ++x) copies[y][x] = pairs[y][width - 1 - x], total += 0.5 * x;
#pragma omp parallel for  // items: 40
  for (int y = 0; y < 40; ++y) {
    grid[y][7] = -y;
    for (int x = 0; x < width; ++x) pairs[y][x].x += grid[y][x];
  }
  SHOW(grid), SHOW(pairs), SHOW(copies), SHOW(total);
}

int size = 30;

int main(void) {
  static long other[40][30], product[30][30];
#pragma omp parallel for  // items: 1200
  for (int z = 0; z < planes; ++z)
    for (int y = rows - 1; y >= 0; --y)
      for (int x = 0; x < columns; ++x) u[z][y][x] = grid[0][0] + (x * y + z) % 13;
#pragma omp parallel
  stencil(rows, columns, v, u);
  SHOW(v);

#pragma omp parallel for  // items: 600
  for (int y = 0; y < 40; ++y) {
    for (int x = 0; x < size; x += 2) grid[y][x] = x * y % 17;
    for (int x = 0; x < 10; ++x) grid[y][2 * x + 1] = grid[y][2 * x] + 5;
  }
  blur(40, 30, other[0], grid[0]);
  blur(40, 30, grid[0], grid[0]);
  SHOW(other), SHOW(grid);

#pragma omp parallel for  // items: 900
  for (int i = 0; i < size; ++i)
    for (int k = 0; k < size; ++k)
      for (int j = 0; j < size; ++j) product[i][j] += grid[i][k] * other[k][j];
  SHOW(product);

#pragma omp parallel for  // items: 1160
  for (int y = 0; y < 40; ++y) {
    for (int x = 0; x < size; ++x) other[y][x] += x;
    for (int x = 1; x < size; ++x) grid[y][x] = other[y][size - 1 - x];
  }
#pragma omp parallel for  // items: 40
  for (int y = 0; y < 40; ++y) {
    const long old = other[y][3];
    for (int x = 0; x < size; ++x) other[y][x] += x;
    for (int x = 0; x < size; ++x) grid[y][x] += old;
  }
#pragma omp parallel for  // items: 40
  for (int y = 0; y < 40; ++y) {
    long running = 0;
    for (int x = 0; x < size; ++x) other[y][x] = running += grid[y][x];
  }
  long total = 0, peak = 0;
#pragma omp parallel for reduction(+ : total) reduction(max : peak)  // items: 1200
  for (int y = 0; y < 40; ++y) {
    for (int x = 0; x < size; ++x) {
      const long value = other[y][x];
      total += value;
      if (value > peak) peak = value;
    }
  }
  printf("%ld %ld %ld\n", total, peak, inside(size / 15, 40, size, other[0]));
  mirror(40, size, grid[0], other[0]);
  SHOW(grid);
  by_hand(size);
  add_any(NULL, size - 30);
  wrap(size, 1u << (size + 1));
  irregular(40, 4 * size);
}
