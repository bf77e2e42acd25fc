// Users keep what `ferry build` made. If a test here fails, raise abi::precompiled_format and keep a reader
// for the old format. store_format.sh then adds objects of the new one.
#include "ahead/scenes.hpp"
#include "format/device.hpp"
#include "runtime/code/archive.hpp"
#include "runtime/kernels/precompiled.hpp"

namespace ferry::test {
namespace {

using testing::ElementsAre;

using Stored = OnDevice;
FERRY_ON_GPUS(Stored);

TEST_P(Stored, ObjectsOfEveryFormatRunWithNoCompiler) {
  EXPECT_THAT(run_script(R"(
    for format in $(seq )" + std::to_string(abi::precompiled_format) +
                             R"(); do
      zcat stored/format$format-$device.o.gz >stored.o; gcc stored.o $libs
      quiet bare ./a.out; FERRY_DEVICE=cpu FERRY_LOG=1 quiet bare ./a.out
      if grep "own code" messages; then exit 1; fi
    done | sort -u)",
                         GetParam()),
              prints("654 321 18\nsecond\n"));
}

TEST(Format, LayoutsAreThoseOfTheLatestFormat) {
  EXPECT_THAT((std::array{sizeof(abi::LaunchBlock), sizeof(abi::Items), sizeof(abi::Outcome),
                          sizeof(abi::Stop), sizeof(abi::Page), sizeof(abi::FreeList), sizeof(abi::PoolBlock),
                          sizeof(abi::Pool), sizeof(abi::Strided), sizeof(detail::Column), sizeof(Options)}),
              ElementsAre(128, 16, 1560, 40, 2, 8, 16, 8, 136, 32, 56));
  EXPECT_THAT((std::array{abi::page_bits, abi::leaf_bits, abi::stop_slots, abi::block_classes,
                          abi::block_threads, static_cast<unsigned>(abi::StopReason::raised),
                          static_cast<unsigned>(abi::PageState::dirty),
                          static_cast<unsigned>(abi::Operation::either)}),
              ElementsAre(12, 18, 8191, 96, 256, 11, 5, 13));
  const auto size = [](const auto& part) { return runtime::to_bytes(part).size(); };
  EXPECT_THAT(
      (std::array{size(runtime::StoredKernel()), size(abi::Link()), size(abi::Term()), size(abi::Step()),
                  size(abi::Guard()), size(abi::Range()), size(abi::Place()), size(abi::Site())}),
      ElementsAre(169, 29, 13, 19, 43, 47, 9, 16));
}

/// A later option goes in the upper bytes of `method`, where programs that were built without it have zeros.
TEST(Format, OptionsKeepTheirPlacesAndTheirRoomToGrow) {
  EXPECT_THAT(
      (std::array{offsetof(Options, device), offsetof(Options, threads), offsetof(Options, verbose),
                  offsetof(Options, relative_tolerance), offsetof(Options, absolute_tolerance),
                  offsetof(Options, max_evaluations), offsetof(Options, method), offsetof(Options, seed)}),
      ElementsAre(0, 8, 12, 16, 24, 32, 40, 48));
  alignas(Options) std::array<unsigned char, sizeof(Options)> bytes;
  bytes.fill(0xff);
  new (bytes.data()) Options{.method = Method::sampling};
  EXPECT_THAT((std::array{bytes[40], bytes[41], bytes[42], bytes[43]}), ElementsAre(2, 0, 0, 0));
}

TEST(Format, AnObjectFromALaterFerryIsRefused) {
  EXPECT_THAT(run_script("gcc later.c $(pkg-config --cflags ferry) $libs; ./a.out"),
              fails(3, "from a later version of `ferry build`, in format 1000"));
}

}  // namespace
}  // namespace ferry::test
