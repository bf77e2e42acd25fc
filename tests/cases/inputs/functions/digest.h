/* Folds exact results into one small number, so that a single wrong bit shows. */
#include <stddef.h>
#include <stdint.h>

typedef struct { uint64_t state; } Digest;

static inline void note(Digest *digest, uint64_t value) {
  digest->state = (digest->state ^ value ^ value >> 32) * 0x9E3779B97F4A7C15u + 1;
  digest->state ^= digest->state >> 29;
}

/* Out of line, to keep the kernels small. */
__attribute__((noinline, unused)) static void note_bytes(Digest *digest, const void *data, size_t size) {
  for (size_t i = 0; i < size; i++) note(digest, ((const unsigned char *)data)[i]);
}

static inline void note_real(Digest *digest, double value) { note_bytes(digest, &value, sizeof value); }

__attribute__((noinline, unused)) static void note_text(Digest *digest, const char *text) {
  do note(digest, *text); while (*text++);
}

static inline double result(const Digest *digest) { return (double)(digest->state % 1000003); }

/* A seeded stream of inputs. */
static inline uint64_t draw(Digest *stream) {
  note(stream, 1);
  return stream->state;
}
