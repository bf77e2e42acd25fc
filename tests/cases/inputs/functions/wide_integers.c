#include "digest.h"

static void note_wide(Digest *digest, unsigned __int128 value) { note_bytes(digest, &value, sizeof value); }

static __int128 draw_wide(Digest *stream) {
  unsigned __int128 bits = draw(stream);
  bits = bits << 64 | draw(stream);
  if (draw(stream) % 4 == 0) bits |= ~(unsigned __int128)0 << draw(stream) % 128;
  return (__int128)bits >> draw(stream) % 128;
}

double f(double x) {
  Digest digest = {0}, stream = {x * 1000};
  for (int round = 0; round < 500; round++) {
    const __int128 a = draw_wide(&stream), b = draw_wide(&stream);
    const unsigned __int128 u = a, v = b < 0 && round % 2 ? -b : b;
    if (b == 0 || b == -1) continue;
    note_wide(&digest, a / b);
    note_wide(&digest, a % b);
    note_wide(&digest, u / v);
    note_wide(&digest, u % v);
    note_wide(&digest, u / 10 + a % 1000003);
    note_real(&digest, (double)a);
    note_real(&digest, (double)u);
    note_real(&digest, (float)a);
    note_wide(&digest, (__int128)((double)a * 0.75));
    note_wide(&digest, (unsigned __int128)((float)(u / 2) * 0.75f));
    note_wide(&digest, (__int128)((long double)a * 0.75L));
    note_wide(&digest, (unsigned __int128)((long double)u / 3));
  }
  return result(&digest);
}
