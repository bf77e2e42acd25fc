// Outputs that must not be written, or cannot be.
#include "common/shell.hpp"

namespace ferry::cli {
namespace {

using test::fails;
using test::prints;
using test::save;
using test::shell;
using testing::FieldsAre;
using testing::HasSubstr;

class Outputs : public testing::Test {
 protected:
  Outputs() {
    save("f.c",
         "#include <stdio.h>\n#include \"f.inc\"\nconst double k[] = {\n#include \"k.csv\"\n};\n"
         "double f(double x) { return k[1] * x; }\n"
         "double talks(double x) { puts(\"hello\"); return x; }\n");
    save("f.inc", "\n");
    save("k.csv", "1,2\n");
    save("t.csv", "customer,x\nAnn,2\n");
    save("f.lua",
         "local k = io.open('k.csv'):read('*n') + dofile('one.lua')\nfunction f(x) return k * x end\n");
    save("one.lua", "return 1\n");
  }

  const std::string map = "ferry map f.c --fn f --device cpu ";
  const std::string build = "ferry build f.c --fn f --device cpu ";

 private:
  test::ScratchFolder folder_;
};

TEST_F(Outputs, NoneReplacesAFileThatIsRead) {
  ASSERT_THAT(
      shell("ln -s t.csv link.csv; ln t.csv hard.csv; ln -s t.csv t.png; ln -s f.c f.o; ln -s . here\n"
            "echo > x.npy; echo > libk.so; sha256sum f.* *.csv *.lua x.npy libk.so > sums"),
      prints(""));
  for (const std::string& command : {
           map + "--in t.csv --out t.csv",
           map + "--in link.csv --out \"$PWD/here/t.csv\"",
           map + "--in t.csv --out hard.csv",
           map + "--in t.csv --out absent/../link.csv",
           map + "--in t.csv --plot t.png",
           map + "--in - --out t.csv < t.csv",
           map + "--in t.csv >> t.csv",
           map + "--in x=x.npy --out x.npy",
           map + "--set x=1 --out k.csv",
           map + "--set x=1 --out k.csv",  // from the cache
           build + "-o f.o",
           build + "-o g.o --depfile f.c",
           build + "-o g.o --depfile ./f.inc",
           build + "-o libk.so -L. -lk",
           std::string("ferry map f.lua --fn f --device cpu --set x=1 --out k.csv"),
           std::string("ferry build f.lua --fn f --device cpu -o g.o --depfile one.lua"),
           std::string("ferry integrate --lua 'x * t' --over t=0:1 --in t.csv --out t.csv"),
           std::string("ferry cc -c f.c -o ./f.c"),
       }) {
    EXPECT_THAT(shell(command), fails(2, "would overwrite")) << command;
  }
  EXPECT_THAT(shell("sha256sum --check --quiet sums"), prints(""));
}

TEST_F(Outputs, TwoAreNeverOneFile) {
  EXPECT_THAT(shell(build + "-o g.o --depfile ./g.o"), fails(2, "are the same file"));
  EXPECT_THAT(shell(build + "-o g.o --depfile g.h"), fails(2, "are the same file"));
}

TEST_F(Outputs, LosingStandardOutputIsAFailure) {
  for (const std::string command :
       {"--version", "devices", "map f.c --fn f --set x=1", "map f.c --fn talks --set x=1 --out r.csv",
        "check f.c --fn f --device cpu --emit asm", "verify f.c --fn f --set x=1",
        "integrate f.c --fn f --over x=0:1"}) {
    for (const char* redirection : {" >&-", " > /dev/full"}) {
      EXPECT_THAT(shell("FERRY_DEVICE=cpu ferry " + command + redirection),
                  fails(3, "cannot write standard output"))
          << command << redirection;
    }
  }
}

TEST_F(Outputs, ClosedStreamsDoNotReachAFile) {
  EXPECT_THAT(shell(map + "--in t.csv --out r.csv --verbose <&- >&- 2>&- && cat r.csv"),
              prints("x,f\n2,4\n"));
  EXPECT_THAT(shell(map + "--in - <&-"), fails(3, "cannot read standard input"));
}

TEST_F(Outputs, AnEmptyRowShiftsNoResultUnseen) {
  save("gap.csv", "n,x\na,1\n,\nb,2\n");
  EXPECT_THAT(shell(map + "--in gap.csv --out r.npy"), fails(1, "gap.csv:3: this row is empty"));
  EXPECT_THAT(shell(map + "--in gap.csv"),
              FieldsAre(0, "x,f\n1,2\n2,4\n", HasSubstr("gap.csv:3: this row is empty")));
  EXPECT_THAT(shell(map + "--in gap.csv --out r.npy --empty-rows skip"), prints(""));
}

TEST_F(Outputs, AFirstRowIsKeptWhenThereIsNoHeader) {
  EXPECT_THAT(shell("seq 2 | " + map + "--in - --column x=1 --header none"), prints("x,f\n1,2\n2,4\n"));
  EXPECT_THAT(shell(map + "--in t.csv --header 0"), fails(2, "--header takes"));
}

}  // namespace
}  // namespace ferry::cli
