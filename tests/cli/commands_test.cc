// The built program, run from a shell as a user would.
#include <fmt/core.h>
#include <sys/resource.h>

#include <csignal>
#include <set>

#include "common/shell.hpp"

namespace ferry::cli {
namespace {

using test::contents;
using test::fails;
using test::Outcome;
using test::prints;
using test::save;
using testing::AllOf;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

class Commands : public testing::Test {
 protected:
  /// In the script, `map` is `ferry map` on inputs/functions.c, and the device is the CPU.
  static Outcome shell(const std::string& script) {
    return test::shell(R"(export FERRY_DEVICE=cpu inputs=$root/tests/cli/inputs example=$root/examples/options
                          map() { ferry map "$inputs/functions.c" "$@"; }
                         )" +
                       script);
  }

  static std::set<std::string> files_in(const char* folder) {
    std::set<std::string> names;
    for (const auto& entry : std::filesystem::directory_iterator(folder))
      names.insert(entry.path().filename());
    return names;
  }

 private:
  test::ScratchFolder folder_;
};

TEST_F(Commands, HelpAndVersion) {
  EXPECT_THAT(shell("ferry --version"), prints(StartsWith("ferry 0.")));
  EXPECT_THAT(shell("ferry --help"), prints(AllOf(HasSubstr("  verify "), HasSubstr("  c++ "))));
  for (const std::string command : {"map", "check", "verify", "bench"}) {
    EXPECT_THAT(shell("ferry " + command + " --help"), prints(HasSubstr("Examples:\n  ferry " + command)));
  }
  EXPECT_THAT(shell("ferry devices"),
              prints(AllOf(StartsWith("cpu "), HasSubstr("\ngpu"), HasSubstr("\nemulated "))));
}

TEST_F(Commands, MistakesInUsageExitWith2) {
  EXPECT_THAT(shell("ferry"), fails(2, "name a command"));
  EXPECT_THAT(shell("ferry mpa a.c"), fails(2, "unknown command 'mpa'; did you mean 'map'?"));
  EXPECT_THAT(shell("map --fn f --rnage=x=0:1:2"),
              fails(2, "unknown flag '--rnage'; did you mean '--range'?"));
  EXPECT_THAT(shell("map"), fails(2, "--fn NAME"));
  EXPECT_THAT(shell("ferry map --fn f"), fails(2, "source file"));
  EXPECT_THAT(shell("map --fn f --device cup"), fails(2, "did you mean 'cpu'?"));
  EXPECT_THAT(shell("map --fn f --decimal dot"), fails(2, "--decimal takes point|comma"));
  EXPECT_THAT(shell("map --fn product --set x=1 --set y=2 --out r.txt"),
              fails(2, "must end in .csv or .npy"));
}

TEST_F(Commands, MapJoinsATableWithFlags) {
  EXPECT_THAT(
      shell("printf 'note;X\\na;0,5\\nb;2\\n' | map --fn product --in - --range y=1:2:2 -DSCALE=10 -std=c17"),
      prints("x,y,product\n0.5,1,5\n0.5,2,10\n2,1,20\n2,2,40\n"));
  EXPECT_THAT(shell("map --fn product --set x=3 --set y=4"), prints("product\n12\n"));
  EXPECT_THAT(shell("map --fn product --range x=1:2:2 --set y=4 --out y.npy\n"
                    "map --fn product --in y=y.npy --set x=0.5 --out r.csv && cat r.csv"),
              prints("y,product\n4,2\n8,4\n"));
}

TEST_F(Commands, MapHandlesEveryKindOfField) {
  save("t.csv", "symbol,side,urgent,lots,offset,price,id\nACME,buy,no,14,-15,0.1,12345678901234567890\n");
  EXPECT_THAT(shell("map --fn amend --in t.csv"),
              prints("symbol,side,urgent,lots,offset,price,id,"
                     "symbol_out,side_out,urgent_out,lots_out,offset_out,price_out,id_out\n"
                     "ACME,buy,false,14,-15,0.1,12345678901234567890,"
                     "'=CME,sell,true,15,15,0.2,123456789012345678900\n"));
}

TEST_F(Commands, ResultsComeThroughPointersToo) {
  EXPECT_THAT(shell("map --fn divide --range a=7:8:2 --set b=3"),
              prints("a,remainder,divide\n7,1,2\n8,2,2\n"));
  EXPECT_THAT(shell("map --fn step --range x=0:1:2 --set v=2 --set dt=3"),
              prints("x,x_out,v_out\n0,6,2\n1,7,2\n"));
  EXPECT_THAT(shell("map --fn step --set p=1,2 --range dt=1:2:2"), prints("dt,x,v\n1,3,2\n2,5,2\n"));
}

TEST_F(Commands, FunctionsThatDoNotFitATableAreRefused) {
  EXPECT_THAT(shell("map --fn prodcut"), fails(1, "did you mean 'product'?"));
  EXPECT_THAT(shell("map --fn first --set value=1"), fails(1, "list.next"));
  EXPECT_THAT(shell("map --fn total --set values=1 --set count=2"), fails(1, "used as an array"));
  EXPECT_THAT(shell("map --fn nothing --set x=1"), fails(1, "nothing gives no result"));
}

TEST_F(Commands, TheExampleGivesKnownPrices) {
  // Without dividends an American call is worth a European one. The put is Longstaff and Schwartz's first.
  EXPECT_THAT(shell("ferry map \"$example\"/*.c --fn price --in \"$example/options.csv\""),
              prints(AllOf(HasSubstr("\n36,40,0.06,0,0.2,1,P,4.48"), HasSubstr(",1,C,10.450"))));
}

TEST_F(Commands, AnExceptionIsReportedWithTheFirstRowThatThrows) {
  EXPECT_THAT(
      shell("(echo x; seq 700 -1 -300) > t.csv; ferry map \"$inputs/throws.cc\" --fn root --in t.csv"),
      fails(1, "root threw std::domain_error: no real root\n  The input was t.csv:703 (x=-1)."));
}

TEST_F(Commands, ACrashIsReportedAndLeavesNoFile) {
  std::filesystem::create_directory("out");
  for (const auto& [flags, message] : std::vector<std::pair<std::string, std::string>>{
           {"--fn asserts --range x=0:5:1000", "x < 3"},
           {"--fn divide --set a=1 --range b=-1:1:3", "zero"},
           {"--fn reads_at --set x=8", "reads_at crashed on a bad pointer"},
           {"--fn exits --range x=0:5:1000", "exits called exit"},
           {"--fn recurses --set x=3", "overflowed its stack"},
           {"--fn recurses_off_the_main_thread --range x=3:4:1000 --threads 2", "overflowed its stack"},
       }) {
    EXPECT_THAT(shell("map --out out/r.csv " + flags), fails(1, message)) << flags;
    EXPECT_THAT(files_in("out"), ElementsAre());
  }
}

TEST_F(Commands, VerifyNamesTheRowThatCrashes) {
  EXPECT_THAT(shell("(echo x; seq 0 9) | ferry verify \"$inputs/functions.c\" --fn asserts --in -"),
              fails(1, "(SIGABRT)\n  The input was standard input:5 (x=3)."));
}

TEST_F(Commands, AnInterruptedRunLeavesTheOldFile) {
  std::filesystem::create_directory("out");
  save("out/r.csv", "old");
  for (const int signal : {SIGINT, SIGTERM, SIGKILL}) {
    // Once this much has gone through the pipe, a batch has been written, and ferry waits for more.
    const Outcome outcome = shell(fmt::format(R"(set -m; rm -f pipe; mkfifo pipe
      ferry map "$inputs/functions.c" --fn product --in pipe --set y=2 --out out/r.csv &
      exec 3> pipe
      (echo x; yes 1.00000 | head -n 1700000) >&3
      kill -{} $!; wait $!)",
                                              signal));
    EXPECT_EQ(outcome.status, 128 + signal) << outcome.err;
    EXPECT_THAT(files_in("out"), ElementsAre("r.csv"));
    EXPECT_EQ(contents("out/r.csv"), "old");
  }
}

TEST_F(Commands, AFullDiskExitsWith3AndLeavesNoFile) {
  const std::string map = "map --fn product --range x=0:1:500000 --set y=3";
  EXPECT_THAT(shell(map + " > /dev/full"), fails(3, "cannot write standard output: No space left on device"));
  std::filesystem::create_directory("out");
  for (const std::string name : {"out/r.csv", "out/r.npy"}) {
    EXPECT_THAT(shell(fmt::format("ulimit -f 2000; {} --out {}", map, name)),
                fails(3, "cannot write " + name));
    EXPECT_THAT(files_in("out"), ElementsAre());
  }
}

TEST_F(Commands, ReplacingAFileKeepsItsLinkAndMode) {
  EXPECT_THAT(shell(R"(echo old > t.csv; chmod 600 t.csv; ln -s t.csv link.csv
                       printf 'x,y\n2,3\n' | map --fn product --in - --out link.csv
                       stat -c %a t.csv && cat t.csv)"),
              prints("600\nx,y,product\n2,3,6\n"));
}

TEST_F(Commands, AClosedPipeIsQuiet) {
  EXPECT_THAT(shell("map --fn product --range x=0:1:1e9 --set y=3 | head -n 2"),
              testing::FieldsAre(128 + SIGPIPE, "x,product\n0,0\n", ""));
}

TEST_F(Commands, ALongStreamTakesBoundedMemory) {
  // 400 MB pass through, and the limit has room for the compiler.
  const Outcome outcome = shell("(echo x,y,note; yes 1.5,2," + std::string(93, 'n') +
                                " | head -n 4000000; true) | map --fn product --in - | uniq -c");
  EXPECT_THAT(outcome, prints(EndsWith("4000000 1.5,2,3\n")));
  rusage children{};
  getrusage(RUSAGE_CHILDREN, &children);
  EXPECT_LT(children.ru_maxrss, 300 * 1024);
}

TEST_F(Commands, LongWorkShowsABarOnATerminalAndErasesIt) {
  const Outcome outcome = shell(R"(TERM=xterm script -qec \
      'ferry map "$inputs/functions.c" --fn sleeps --range x=0:1:4000 --threads 1 --out r.csv' /dev/null)");
  EXPECT_THAT(outcome, prints(AllOf(ContainsRegex("\\[#+ *\\] +[0-9]+%"), EndsWith("\r\x1b[K"))));
  EXPECT_THAT(contents("r.csv"), EndsWith("\n1,1\n"));
}

TEST_F(Commands, ANamedDeviceThatIsMissingExitsWith3) {
  EXPECT_EQ(shell("map --fn product --set x=1 --set y=1 --device gpu:999").status, 3);
}

TEST_F(Commands, CheckPrintsCodeOrRefusals) {
  const std::string check = "ferry check \"$inputs/functions.c\" ";
  EXPECT_THAT(shell(check + "--fn product --device cpu --emit asm"),
              testing::FieldsAre(0, HasSubstr("mul"), HasSubstr("product compiles for the CPU")));
  EXPECT_THAT(shell(check + "--fn product --device cpu --emit ptx"), fails(2, "--emit asm"));
  if (!FERRY_HAS_LIBDEVICE) GTEST_SKIP() << "built without libdevice";
  EXPECT_THAT(shell(check + "--fn product --emit ptx"),
              testing::FieldsAre(0, HasSubstr(".entry"), HasSubstr("product compiles for a GPU")));
  EXPECT_THAT(shell(check + "--fn total"), testing::FieldsAre(0, "", HasSubstr("total compiles for a GPU")));
  EXPECT_THAT(shell(check + "--fn product --emit llvm").out, HasSubstr("fmul"));
  EXPECT_THAT(shell(check + "--fn opens_a_file"),
              testing::FieldsAre(1, "", AllOf(HasSubstr("fopen"), HasSubstr("functions.c:"))));
}

TEST_F(Commands, VerifyComparesEveryDeviceWithNativeCode) {
  if (!FERRY_HAS_LIBDEVICE) GTEST_SKIP() << "built without libdevice";
  const std::string verify = "unset FERRY_DEVICE; ferry verify \"$inputs/functions.c\" ";
  const Outcome outcome = shell(verify + "--fn step --range x=0:7:8 --set v=2 --set dt=3");
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.out,
              AllOf(StartsWith("cpu: agrees exactly on 8 rows\n"), HasSubstr("emulated: agrees exactly")));
  EXPECT_THAT(shell(verify + "--fn opens_a_file --set x=101 --device emulated"),
              testing::FieldsAre(
                  1, AllOf(StartsWith("emulated: failed"), HasSubstr("x=101"), Not(HasSubstr("cpu:"))), ""));
}

TEST_F(Commands, BenchTimesNativeCodeAndEachDevice) {
  const std::string bench =
      "ferry bench \"$inputs/functions.c\" --fn step --range x=0:7:64 --set v=2 --set dt=3";
  const std::string times = "( +[0-9.]+ [mu]?s){2} +[0-9.]+x";
  EXPECT_THAT(
      shell(bench + " --threads 1"),
      prints(AllOf(StartsWith("step on 64 rows\n"), ContainsRegex("\nnative, 1 thread" + times + "\n"),
                   ContainsRegex("\ncpu, 1 thread +[0-9.]+ [mu]?s" + times + " +[0-9]+\n"))));
  const Outcome everywhere = shell("unset FERRY_DEVICE; " + bench);
  EXPECT_EQ(everywhere.status, 0) << everywhere.err;
  EXPECT_THAT(everywhere.out, AllOf(HasSubstr("\ncpu, 1 thread"), Not(HasSubstr("emulated"))));
}

TEST_F(Commands, BenchGivesNoTimeForWrongResults) {
  const std::string bench = "ferry bench \"$inputs/functions.c\" --threads 1 ";
  EXPECT_THAT(shell(bench + "--fn drifts --range x=1:4:4"),
              testing::FieldsAre(1, ContainsRegex("cpu, 1 thread +disagrees with native code at x=3"), ""));
  EXPECT_THAT(shell("echo x | " + bench + "--fn drifts --in -"), fails(1, "no rows"));
}

TEST_F(Commands, VerifyShowsTheLargestDifferenceAndHasTolerances) {
  const std::string verify = "ferry verify \"$inputs/functions.c\" --fn drifts --range x=1:4:4 --threads 1";
  EXPECT_THAT(
      shell(verify),
      testing::FieldsAre(1,
                         "cpu: DISAGREES on 1 of 4 rows; the largest difference is 0.5 (relative 0.14)\n"
                         "  at x=3: drifts is 3.5, and natively 3\n",
                         ""));
  EXPECT_THAT(shell(verify + " --rel-tol 0.15"), prints(StartsWith("cpu: agrees on 4 rows")));
  EXPECT_THAT(shell(verify + " --abs-tol 0.5"), prints(StartsWith("cpu: agrees on 4 rows")));
}

}  // namespace
}  // namespace ferry::cli
