// Items see their caller's thread variables, or run where they can, or are refused.
#include "linking/builds.hpp"

namespace ferry::test {
namespace {

using ThreadState = WithInputs;
FERRY_ON_EVERY_DEVICE(ThreadState);

TEST_P(ThreadState, WhatItemsOnlyReadIsTheCallers) {
  const std::string once =
      "untouched 3\nset 25\nuntouched 3\nset 35\nuntouched 5\nset 10\npointers 9\nloaded 36 36\n";
  EXPECT_THAT(run("ferry cc -O2 -shared -fPIC rates.c -o librate.so; ferry c++ -O1 reads.cc $here -lrate\n"
                  "./a.out; ./a.out"),
              prints(once + once));
}

TEST_P(ThreadState, OnlyScratchIsWrittenInParallel) {
  EXPECT_THAT(run("ferry c++ -O1 writes.cc; ./a.out"),
              prints(on_cpu() ? "scratch 5\ncount 5 alone\ncalls 20000\nbuffer 1 alone\n"
                              : "scratch refused\ncount refused\ncalls 0\nbuffer refused\n"));
}

TEST_P(ThreadState, OpenMpKeysAndIdentities) {
  EXPECT_THAT(run("ferry c++ -O1 -fopenmp teams.cc; ./a.out"),
              prints(on_cpu() ? "numbered 1 alone\ncritical 1\nsum 20000\nkey 5 alone\nid 1\n"
                              : "numbered refused\ncritical refused\nsum 0\nkey refused\nid refused\n"));
}

using UnseenCode = WithInputs;
FERRY_ON_DEVICES(UnseenCode, "cpu");

TEST_P(UnseenCode, HasTheCallersVariablesToo) {
  save("call.c", "double call(double (*function)(void)) { return function(); }");
  EXPECT_THAT(run("gcc -O2 -c call.c rates.c; ferry c++ -O1 unseen.cc call.o rates.o; ./a.out"),
              prints("number 5\ncount 5 alone\ncalls 20000\npointer 6 alone\nforeign 7 alone\n"));
}

TEST_P(UnseenCode, AWholeProgramFromGcc) {
  save("host.c", R"(
    #include <ferry/ferry.h>
    #include <stdio.h>
    _Thread_local int rate = 1;
    _Atomic long sum;
    static void body(size_t i, void *unused) { sum += rate; }
    int main(void) { rate = 5; ferry_for_each(1000000, body, 0); printf("%ld\n", sum); })");
  EXPECT_THAT(run("gcc host.c $(PKG_CONFIG_PATH=$bin/../lib/pkgconfig pkg-config --cflags --libs ferry) "
                  "-Wl,-rpath,$bin/../lib; ./a.out"),
              prints("5000000\n"));
}

}  // namespace
}  // namespace ferry::test
