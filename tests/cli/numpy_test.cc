// Files that NumPy itself writes and reads.
#include "common/shell.hpp"

namespace ferry::cli {
namespace {

using test::fails;
using test::Outcome;
using test::prints;
using test::save;
using testing::EndsWith;
using testing::HasSubstr;

class Numpy : public testing::Test {
 protected:
  Numpy() {
    save("f.c", R"(
      double add(double x, double y) { return x + y; }
      struct point { double u, v; };
      double scale(struct point p, double y) { return (p.u + p.v) * y; }
      struct name { char s[8]; };
      int first_byte(struct name n) { return (unsigned char)n.s[0]; }
      struct wide { int n; double m[20][20]; struct point p[150]; };
      struct wide fill(double x) { struct wide w = {7}; w.m[1][2] = x; w.p[149].v = -x; return w; })");
  }

  static Outcome python(const std::string& code) {
    save("script.py", "import numpy as np\n" + code);
    return test::shell("/usr/bin/python3 script.py");  // Debian's, which has python3-numpy
  }
  static Outcome map(const std::string& flags) {
    return test::shell("ferry map f.c --device cpu --fn " + flags);
  }

 private:
  test::ScratchFolder folder_;
};

TEST_F(Numpy, AnArchiveIsATableOfItsArrays) {
  ASSERT_THAT(python(R"(
x, y = np.array([1, 2]), np.array([10., 20.])
np.savez('plain.npz', x=x, y=y, notes=np.array([{}], object))
np.savez_compressed('packed.npz', Y=y, x=x, other=np.zeros(7))
np.savez('unnamed.npz', x, y)
np.savez('only.npz', x)
np.savez('records.npz', data=np.rec.fromarrays([x, y], names='x,y'))
np.savez_compressed('struct.npz', p=np.asfortranarray([[1, 2], [3, 4]]), y=y)
np.savez('uneven.npz', x=x, y=5)
whole = open('plain.npz', 'rb').read()
open('damaged.npz', 'wb').write(whole.replace(y.tobytes(), (y + 1).tobytes()))
open('short.npz', 'wb').write(whole[:300])
)"),
              prints(""));
  for (const std::string inputs : {"plain.npz", "packed.npz", "unnamed.npz --column x=arr_0 --column y=arr_1",
                                   "x=only.npz --in y=plain.npz", "records.npz"}) {
    EXPECT_THAT(map("add --in " + inputs), prints("x,y,add\n1,10,11\n2,20,22\n")) << inputs;
  }
  EXPECT_THAT(map("scale --in struct.npz"), prints("u,v,y,scale\n1,2,10,30\n3,4,20,140\n"));
  EXPECT_THAT(map("add --in uneven.npz"), fails(1, "uneven.npz['y'] has 1 row"));
  EXPECT_THAT(map("add --in x=unnamed.npz"), fails(1, "--column x=ARRAY"));
  EXPECT_THAT(map("add --in plain.npz --column y=notes"), fails(1, "Python objects"));
  EXPECT_THAT(map("add --in damaged.npz"), fails(1, "damaged.npz['y'] is damaged"));
  EXPECT_THAT(map("add --in short.npz"), fails(1, "short.npz is damaged"));
}

TEST_F(Numpy, AnyOrderOfAxesIsReadAsRavelGivesIt) {
  ASSERT_THAT(
      python("a = np.arange(24.).reshape(2, 3, 4).T\nnp.save('a.npy', a)\nnp.save('flat.npy', a.ravel())"),
      prints(""));
  const Outcome flat = map("add --set y=0 --in x=flat.npy");
  ASSERT_THAT(flat, prints(HasSubstr("\n0,0\n12,12\n4,4\n")));
  EXPECT_THAT(map("add --set y=0 --in x=a.npy"), prints(flat.out));
  EXPECT_THAT(map("add --set y=0 --in x=<(cat a.npy)"), prints(flat.out));
}

TEST_F(Numpy, NamesAndTextNeedNotBeAscii) {
  ASSERT_THAT(
      python(
          R"(np.save('a.npy', np.array([(2, 3, '\u20ac')], [('dur\xe9e', 'f8'), ('a\'"b', 'f8'), ('s', 'U2')])))"),
      prints(""));
  EXPECT_THAT(map("add --in a.npy --column x=dur\u00e9e --column y=2"), prints("x,y,add\n2,3,5\n"));
  EXPECT_THAT(map("first_byte --in a.npy"), prints(EndsWith("\n\u20ac,226\n")));
}

TEST_F(Numpy, WideResultsLoad) {
  ASSERT_THAT(map("fill --range x=1:2:2 --out r.npy"), prints(""));
  EXPECT_THAT(python("r = np.load('r.npy')\nprint(r['n'], r['m'][:, 1, 2], r['p']['v'][:, 149])"),
              prints("[7 7] [1. 2.] [-1. -2.]\n"));
}

}  // namespace
}  // namespace ferry::cli
