// A C compiler's flags, given to `ferry build`.
#include "ahead/scenes.hpp"

namespace ferry::test {
namespace {

TEST(BuildFlags, ThoseOfDistributionsAreTaken) {
  EXPECT_THAT(run_script(R"(
    echo 'double f(double x) { return x; }' >f.c
    quiet ferry build -g3 -ggdb -Og -Oz -fPIE -pipe -march=x86-64-v2 -mtune=generic -fstack-protector-strong \
      -fstack-clash-protection -fcf-protection -ffile-prefix-map=a=b -flto=auto -ffat-lto-objects -Wall \
      -Werror=format-security -Wp,-D_FORTIFY_SOURCE=2 -fno-omit-frame-pointer -pthread -fprofile-instr-generate \
      --param ssp-buffer-size=4 -shared -Wl,-z,now -z relro f.c --fn f --device cpu -o libf.so
    grep -c 'profile-instr-generate. is left out' messages; readelf -d libf.so | grep -c BIND_NOW)"),
              prints("1\n1\n"));
}

TEST(BuildFlags, ThoseThatChangeMeaningHaveTheirEffect) {
  EXPECT_THAT(run_script(R"(
    mkdir system; echo '#define TEN 10' >system/ten.h; echo '#define ONE 1' >first.h
    echo '#include <ten.h>
          int main(void) { volatile char c = -1; return c > 0 ? TEN + ONE + TWO : 0; }' >m.c
    quiet ferry build -funsigned-char -isystem system -include first.h -Wp,-DTWO=2 m.c --device cpu -o m.o
    gcc m.o $libs; ./a.out || echo $?)"),
              prints("13\n"));
}

TEST(BuildFlags, MakeGetsItsRules) {
  EXPECT_THAT(run_script(R"(
    echo 'int g;' >g.h; echo '#include "g.h"' >g.c
    quiet ferry build -MMD -c g.c --device cpu -o g.o; head -1 g.d; grep -c /g.h g.d
    quiet ferry build -MT 'a b' -MQ '$c' -MD -MP -MF rule -c g.c --device cpu -o g.o; head -1 rule; grep -c /g.h: rule)"),
              prints("g.o: \\\n1\na b $$c: \\\n1\n"));
}

TEST(BuildFlags, MistakesAreNamed) {
  EXPECT_THAT(run_script("echo 'int g;' >g.c; ferry build -m32 g.c -o g.o"), fails(2, "i386"));
  EXPECT_THAT(run_script("echo 'int g;' >g.c; ferry build -fno-such g.c -o g.o"), fails(1, "-fno-such"));
}

}  // namespace
}  // namespace ferry::test
