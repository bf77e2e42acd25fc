// Random sequences of launches and host accesses, against a model that the devices never see.
// FERRY_SEQUENCES=FIRST:LAST chooses the seeds.
#include <fcntl.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>
#include <fstream>
#include <random>
#include <thread>

#include "loops/loops.hpp"

namespace ferry::test {
namespace {

using std::size_t;

constexpr size_t most_cells = 40'000;
constexpr size_t buffer_count = 4;

/// A shared mapping is never a block, so the model is beyond ferry's reach.
unsigned* map_model() {
  return static_cast<unsigned*>(mmap(nullptr, most_cells * sizeof(unsigned), PROT_READ | PROT_WRITE,
                                     MAP_SHARED | MAP_ANONYMOUS, -1, 0));
}

struct Buffer {
  unsigned* cells = nullptr;
  size_t size = 0;
  unsigned* model = map_model();

  bool agrees(size_t first, size_t end) const {
    return std::equal(cells + first, cells + end, model + first);
  }
};

class World {
 public:
  explicit World(std::vector<Device> devices) : devices_(std::move(devices)) {
    for (const Device device : devices_) for_each(1, [](size_t) {}, {.device = device});
    for (Buffer& buffer : buffers_) replace(buffer);
  }

  /// The buffers carry over, so that later sequences start from every kind of state.
  void run_sequence(unsigned seed) {
    random_.seed(seed);
    usual_device_ = below(devices_.size());
    for (int step = 0; step < 16; ++step) act();
    const Buffer& buffer = any_buffer();
    ASSERT_TRUE(buffer.agrees(0, buffer.size));
  }

  size_t launches_that_moved_nothing = 0;

 private:
  struct Span {
    Buffer& buffer;
    size_t first;
    size_t end;

    size_t size() const { return end - first; }
    unsigned* cells() const { return buffer.cells + first; }
    unsigned* model() const { return buffer.model + first; }
    bool agrees() const { return buffer.agrees(first, end); }
  };

  size_t below(size_t limit) { return random_() % limit; }
  Buffer& any_buffer() { return buffers_.at(below(buffer_count)); }
  Span long_span(Buffer& buffer) {
    return {buffer, below(2) * below(buffer.size / 4), buffer.size - below(2) * below(buffer.size / 4)};
  }
  Span any_span() {
    Buffer& buffer = any_buffer();
    const size_t first = below(buffer.size);
    return {
        buffer, first,
        first + 1 + below(below(4) == 0 ? buffer.size - first : std::min<size_t>(9, buffer.size - first))};
  }
  Options any_device() {
    return {.device = devices_[below(6) == 0 ? below(devices_.size()) : usual_device_]};
  }

  void act() {
    const size_t choice = below(1000);
    if (choice < 300) return update();
    if (choice < 420) return combine();
    if (choice < 500) return scatter();
    if (choice < 540) return fail();
    if (choice < 640) return read();
    if (choice < 740) return write(any_span());
    if (choice < 780) return fill();
    if (choice < 810) return use_threads();
    if (choice < 890) return use_file();
    if (choice < 940) return replace(any_buffer());
    if (choice < 990) return resize();
    if (choice < 995) return crowd_device();
    fork_and_compare();
  }

  void update() {
    const Span span = long_span(any_buffer());
    const Options options = any_device();
    for_each(span.size(), [cells = span.cells()](size_t i) { cells[i] = cells[i] * 5 + i; }, options);
    for (size_t i = 0; i < span.size(); ++i) span.model()[i] = span.model()[i] * 5 + i;
    const Report& report = last_report();
    launches_that_moved_nothing += options.device.kind != Device::cpu && report.bytes_to_device == 0;
  }

  std::pair<Span, Span> two_spans() {
    const size_t first = below(buffer_count);
    return {long_span(buffers_.at(first)),
            long_span(buffers_.at((first + 1 + below(buffer_count - 1)) % buffer_count))};
  }

  void combine() {
    const auto [from, to] = two_spans();
    const size_t size = std::min(from.size(), to.size());
    for_each(size, [in = from.cells(), out = to.cells()](size_t i) { out[i] = in[i] ^ 0x55; }, any_device());
    for (size_t i = 0; i < size; ++i) to.model()[i] = from.model()[i] ^ 0x55;
  }

  /// Its addresses come from memory, so they are checked.
  void scatter() {
    const auto [from, to] = two_spans();
    const auto add = [in = from.cells(), out = to.cells(), size = to.size()](size_t i) {
      std::atomic_ref(out[std::min<size_t>(in[i] % most_cells, in[i] % 2 == 0 ? size - 1 : in[i] % size)]) +=
          i;
    };
    for_each(500, add, any_device());
    for (size_t i = 0; i < 500; ++i) {
      const unsigned key = from.model()[i];
      to.model()[std::min<size_t>(key % most_cells, key % 2 == 0 ? to.size() - 1 : key % to.size())] += i;
    }
  }

  void fail() {
    const Span span = long_span(any_buffer());
    const Options options = any_device();
    const size_t failing = below(span.size());
    if (options.device.kind == Device::cpu) return;  // there other items may have run
    const auto body = [cells = span.cells(), failing](size_t i) {
      ++cells[i];
      if (i == failing) throw std::range_error("failing");
    };
    ASSERT_THROW(for_each(span.size(), body, options), std::range_error);
    ++span.model()[failing];
  }

  void read() { ASSERT_TRUE(any_span().agrees()); }

  static void write(const Span& span) {
    for (size_t i = 0; i < span.size(); ++i) span.model()[i] = span.cells()[i] += 3;
  }

  void fill() {
    const Span span = long_span(any_buffer());
    const int byte = static_cast<int>(below(256));
    for (unsigned* start : {span.cells(), span.model()})
      std::memset(start, byte, span.size() * sizeof(unsigned));
  }

  /// Two read and write the two ends of a buffer, while a launch uses its middle.
  void use_threads() {
    Buffer& buffer = any_buffer();
    const size_t edge = 1 + below(buffer.size / 8);
    const Options options = any_device();
    {
      const std::jthread reader([&] { EXPECT_TRUE(buffer.agrees(0, edge)); });
      const std::jthread writer([&] {
        for (size_t i = buffer.size - edge; i < buffer.size; ++i) ++buffer.cells[i], ++buffer.model[i];
      });
      for_each(buffer.size - 2 * edge, [cells = buffer.cells + edge](size_t i) { cells[i] += 7; }, options);
    }
    for (size_t i = edge; i < buffer.size - edge; ++i) buffer.model[i] += 7;
  }

  void use_file() {
    const Span from = any_span();
    const Span to = any_span();
    const size_t bytes = std::min(from.size(), to.size()) * sizeof(unsigned);
    ASSERT_EQ(pwrite(file_, from.cells(), bytes, 0), bytes);
    ASSERT_EQ(pread(file_, to.cells(), bytes, 0), bytes);
    std::memmove(to.model(), from.model(), bytes);
  }

  /// The usual sizes take over freed blocks.
  size_t any_size() {
    const size_t choice = below(8);
    return choice < 3 ? 20'000 : choice == 3 ? 1'500 : 1'000 + below(most_cells - 1'000);
  }

  void replace(Buffer& buffer) {
    std::free(buffer.cells);
    buffer.size = any_size();
    std::fill_n(buffer.model, buffer.size, 0);
    const size_t way = below(3);
    buffer.cells = static_cast<unsigned*>(way == 0 ? std::calloc(buffer.size, sizeof(unsigned))
                                                   : std::malloc(buffer.size * sizeof(unsigned)));
    if (way == 1) for_each(buffer.size, [cells = buffer.cells](size_t i) { cells[i] = 0; }, any_device());
    for (size_t i = 0; way == 2 && i < buffer.size; ++i) buffer.cells[i] = buffer.model[i] = i;
  }

  void resize() {
    Buffer& buffer = any_buffer();
    const size_t size = any_size();
    void* resized = std::realloc(buffer.cells, size * sizeof(unsigned));
    buffer.cells = static_cast<unsigned*>(resized);
    for (size_t i = buffer.size; i < size; ++i) buffer.cells[i] = buffer.model[i] = i;
    buffer.size = size;
  }

  /// The array leaves the emulated device no room for the buffers.
  void crowd_device() {
    Array<char> ballast(15'800'000);
    for_each(1, [&](size_t) { ballast[0] = 1; }, {.device = {Device::emulated, static_cast<int>(below(2))}});
  }

  void fork_and_compare() {
    const Buffer& buffer = any_buffer();
    const pid_t child = fork();
    if (child == 0) _exit(buffer.agrees(0, buffer.size) ? (buffer.cells[0] = 0) : 1);
    int status = -1;
    waitpid(child, &status, 0);
    ASSERT_EQ(status, 0);
  }

  std::vector<Device> devices_;
  size_t usual_device_ = 0;
  std::mt19937 random_{1};  // NOLINT(bugprone-random-generator-seed): a test must repeat
  std::array<Buffer, buffer_count> buffers_;
  int file_ = memfd_create("model", 0);
};

size_t count_mappings() {
  std::ifstream maps("/proc/self/maps");
  return std::count(std::istreambuf_iterator<char>(maps), {}, '\n');
}

size_t resident_pages() {
  size_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages;
}

class Model : public LoopTest {};
FERRY_ON_GPUS(Model);

TEST_P(Model, AgreesWithRandomSequencesAndStaysFlat) {
  setenv("FERRY_EMULATED_MB", "16", 1);
  unsigned first = 1;
  unsigned last = 400;
  if (const char* seeds = std::getenv("FERRY_SEQUENCES")) {
    char colon = 0;
    std::istringstream(seeds) >> first >> colon >> last;
  }
  World world({options.device, options.device, Device(Device::emulated, 1), Device::cpu});
  size_t early_mappings = 0;
  size_t early_pages = 0;
  for (unsigned seed = first; seed <= last; ++seed) {
    world.run_sequence(seed);
    ASSERT_FALSE(HasFailure()) << "in sequence " << seed;
    if (seed == first + 200) early_mappings = count_mappings(), early_pages = resident_pages();
  }
  std::printf("mappings: %zu, then %zu; resident pages: %zu, then %zu\n", early_mappings, count_mappings(),
              early_pages, resident_pages());
  EXPECT_GT(world.launches_that_moved_nothing, (last - first) / 4);
  EXPECT_LT(count_mappings(), early_mappings + 400);
  EXPECT_LT(resident_pages(), early_pages + (64 << 20) / 4096);
}

}  // namespace
}  // namespace ferry::test
