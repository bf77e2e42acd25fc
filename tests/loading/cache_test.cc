// The cache, as separate processes meet it.
#include "common/shell.hpp"

namespace ferry::test {
namespace {

using testing::_;
using testing::FieldsAre;
using testing::HasSubstr;

class Cache : public testing::Test {
 protected:
  void SetUp() override {
    std::filesystem::create_directories("early");
    std::filesystem::create_directories("late");
    save("late/factor.h", "#define FACTOR 2\n");
    save("f.c", "#include <factor.h>\nint f(int x) { return FACTOR * x; }\n");
  }

  static Outcome run(const std::string& script) {
    return shell(
        "export FERRY_CACHE=cache FERRY_DEVICE=cpu\n"
        "f() { ferry map f.c -Iearly -Ilate --fn f --range x=5:5:1 \"$@\" | tail -n 1; }\n" +
        script);
  }

 private:
  ScratchFolder folder_;
};

TEST_F(Cache, AWarmRunLoadsNoCompiler) {
  EXPECT_THAT(run("f --verbose"), FieldsAre(0, "5,10\n", HasSubstr("1 compilation")));
  EXPECT_THAT(run("f --verbose"), FieldsAre(0, "5,10\n", HasSubstr("cache hit")));
  EXPECT_THAT(run("LD_DEBUG=files f 2>&1 | grep -c 'file=libLLVM'"), FieldsAre(1, "0\n", _));
  EXPECT_THAT(run("FERRY_CACHE=off LD_DEBUG=files f 2>&1 | grep -q 'file=libLLVM'; echo ${PIPESTATUS[1]}"),
              prints("0\n"));
}

TEST_F(Cache, AnEditedHeaderIsNeverStale) {
  EXPECT_THAT(run("f; cp -p late/factor.h before; echo '#define FACTOR 3' >late/factor.h; touch -r before "
                  "late/factor.h; f"),
              prints("5,10\n5,15\n"));
}

TEST_F(Cache, ANewHeaderEarlierOnThePathCounts) {
  EXPECT_THAT(run("f; echo '#define FACTOR 4' >early/factor.h; f"), prints("5,10\n5,20\n"));
}

TEST_F(Cache, DamagedEntriesAreRebuilt) {
  EXPECT_THAT(
      run("f; for e in cache/*; do truncate -s -100 $e; done\n"
          "f; for e in cache/*; do printf XXXX | dd of=$e bs=1 seek=900 conv=notrunc status=none; done\n"
          "f; set -- cache/*; mv $1 swap; mv $2 $1; mv swap $2\n"
          "f; for e in cache/*; do : >$e; done; f"),
      prints("5,10\n5,10\n5,10\n5,10\n5,10\n"));
  EXPECT_THAT(run("f --verbose").err, HasSubstr("cache hit"));
}

TEST_F(Cache, EightProcessesShareOne) {
  EXPECT_THAT(
      run("for k in 1 2 3 4 5 6 7 8; do f >out$k & done; wait; cat out? | uniq -c | xargs; ls cache | wc -l"),
      prints("8 5,10\n2\n"));
}

TEST_F(Cache, OneThatCannotBeWrittenOnlyCostsTime) { EXPECT_THAT(run("touch cache; f"), prints("5,10\n")); }

}  // namespace
}  // namespace ferry::test
