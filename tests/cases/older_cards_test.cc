// No test machine has such a card, so CUDA 12's assembler is the judge.
#include "runtime/gpu/cuda/older_cards.hpp"

#include <ferry/ferry.hpp>

#include "common/shell.hpp"

namespace ferry::test {
namespace {

using runtime::cuda::ptx_for_card;
using testing::HasSubstr;
using testing::ThrowsMessage;

class OlderCards : public testing::Test {
 protected:
  /// Of `double f(double)`.
  static std::string ptx_of(const std::string& source) {
    save("f.cc", source);
    const Outcome checked = shell(FERRY_BIN "/ferry check f.cc --fn f --emit ptx");
    EXPECT_EQ(checked.status, 0) << checked.err;
    return checked.out;
  }

  static void assemble(const std::string& ptx, int capability) {
    const std::string ptxas = FERRY_BIN "/../cuda-12/nvidia/cuda_nvcc/bin/ptxas";
    if (!std::filesystem::exists(ptxas))
      GTEST_SKIP() << "`scripts/setup build tests` fetches CUDA 12's ptxas";
    save("f.ptx", ptx_for_card(ptx, capability, ""));
    const Outcome assembled = shell(fmt::format("'{}' -O0 -arch=sm_{} f.ptx -o f.cubin", ptxas, capability));
    EXPECT_EQ(assembled.status, 0) << assembled.err;
  }

 private:
  ScratchFolder folder_;
};

TEST_F(OlderCards, PascalGetsBarriersForMemoryOrders) {
  const auto lowered = [](const std::string& line) { return ptx_for_card(".target sm_75\n" + line, 61, ""); };
  EXPECT_THAT(lowered("ld.acquire.sys.global.b32 %r1, [%rd1];"),
              HasSubstr("\tld.volatile.global.b32 %r1, [%rd1]; membar.sys;"));
  EXPECT_THAT(lowered("st.release.gpu.b64 [%rd1], 0;"), HasSubstr("membar.gl;\tst.volatile.b64 [%rd1], 0;"));
  EXPECT_THAT(lowered("atom.acq_rel.cta.cas.b32 %r1, [%rd1], 0, 1;"),
              HasSubstr("membar.cta;\tatom.cta.cas.b32 %r1, [%rd1], 0, 1; membar.cta;"));
  EXPECT_EQ(lowered("fence.sc.sys;\nnanosleep.u32 100;"), ".target sm_60\nmembar.sys;\n\n");
}

TEST_F(OlderCards, AtomicsAndTheHeapAssemble) {
  const std::string ptx = ptx_of(R"(
    long count; short narrow; double total; int* latest;
    double f(double x) {
      __atomic_store_n(&latest, new int(x), __ATOMIC_RELEASE);
      __atomic_fetch_add(&total, x, __ATOMIC_SEQ_CST);
      __atomic_fetch_xor(&narrow, 1, __ATOMIC_ACQ_REL);
      __atomic_thread_fence(__ATOMIC_SEQ_CST);
      return __builtin_exp(x) + (_Float16)x + __atomic_load_n(&count, __ATOMIC_ACQUIRE);
    })");
  EXPECT_THAT(ptx, HasSubstr("ld.acquire"));
  EXPECT_EQ(ptx_for_card(ptx, 75, ""), ptx);
  for (const int capability : {60, 70}) assemble(ptx, capability);
}

TEST_F(OlderCards, OnlyPascalRefusesToWait) {
  for (const auto& [source, why] :
       {std::pair{
            "#include <pthread.h>\npthread_mutex_t m; double sum;\n"
            "double f(double x) { pthread_mutex_lock(&m); sum += x; pthread_mutex_unlock(&m); return x; }",
            "f.cc:3: this loop takes a lock"},
        std::pair{"double f(double x) { static double first = x; return first; }", "static variable"}}) {
    const std::string ptx = ptx_of(source);
    EXPECT_THAT([&] { ptx_for_card(ptx, 60, "f.cc:3"); }, ThrowsMessage<Error>(HasSubstr(why)));
    assemble(ptx, 70);
  }
}

}  // namespace
}  // namespace ferry::test
