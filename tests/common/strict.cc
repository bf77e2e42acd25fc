// Linked into every test program, so that a fault in the compiler fails there and in the programs that it
// starts.
#include <cstdlib>

[[gnu::constructor]] static void be_strict() { setenv("FERRY_STRICT", "1", /*replace=*/0); }
