static double by_table(double x, int steps) {
  static void *table[] = {&&add, &&halve, &&add};
  int step = 0;
next:
  if (step == steps) return x;
  goto *table[step++ % 3];
add:
  x += step;
  goto next;
halve:
  x /= 2;
  goto next;
}

static double by_offset(double x) {
  static const int offsets[] = {&&small - &&small, &&large - &&small};
  goto *(&&small + offsets[x > 2]);
small:
  return x + 1;
large:
  return x * x;
}

static double by_local(double x) {
  void *labels[] = {&&one, &&two}, *after = x > 1 ? &&two : &&done;
  goto *labels[(int)(x * 4) % 2];
one:
  x *= 3;
  goto *after;
two:
  x -= 7;
done:
  return x;
}

double f(double x) { return by_table(x, 5 * x) + by_offset(x) + by_local(x); }
