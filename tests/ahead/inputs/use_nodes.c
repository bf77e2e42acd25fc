#include <stdio.h>

#include "nodes.h"

struct node { struct node *parent, *left; long value; };

int main(void) {
  struct node tree[2] = {{NULL, &tree[1], 0}, {&tree[0], NULL, 0}};
  int left[2];
  int failed = is_left_map(2, tree, left) || mark_map(2, tree) || make_root_map(2, tree);
  printf("%d %ld %d\n", left[1], tree[1].value, tree[1].parent == &tree[1]);
  double x[] = {2, 2}, y[] = {2, 2};
  failed |= add_map(2, x, y);
  printf("%g %g\n", x[1], y[1]);
  failed |= add_map(2, x, x);
  printf("%g\n", x[1]);
  if (failed) puts(ferry_last_error());
}
