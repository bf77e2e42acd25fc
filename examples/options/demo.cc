// Prices 10,000 American options with ferry, from the C files in this folder, and with the same files as the
// host's compiler built them into this program. It compares the prices and prints the times.
#include <ferry/ferry.hpp>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "option.h"

namespace {

constexpr std::size_t book_size = 10000;
constexpr double tolerance = 1e-9;

std::vector<option> make_book() {
  std::mt19937_64 random(1973);  // NOLINT(bugprone-random-generator-seed): the same book every time
  const auto between = [&](double low, double high) {
    return std::uniform_real_distribution<double>(low, high)(random);
  };
  std::vector<option> book;
  book.reserve(book_size);
  while (book.size() < book_size) {
    book.push_back({.spot = between(80, 120),
                    .strike = between(80, 120),
                    .rate = between(0.01, 0.08),
                    .dividend = between(0, 0.05),
                    .volatility = between(0.1, 0.6),
                    .years = between(0.1, 3),
                    .kind = random() % 2 == 0 ? 'C' : 'P'});
  }
  return book;
}

template <class Work>
double milliseconds(Work work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
}

ferry::DeviceInfo best_device() {
  const std::vector<ferry::DeviceInfo> all = ferry::devices();
  const auto gpu = std::ranges::find_if(all, [](const ferry::DeviceInfo& info) {
    return info.available && info.device.kind == ferry::Device::gpu;
  });
  return gpu != all.end() ? *gpu : all.front();
}

/// Infinite if either has a NaN.
double largest_difference(const std::vector<double>& prices, const std::vector<double>& native) {
  double largest = 0;
  for (std::size_t i = 0; i < native.size(); ++i) {
    const double difference = std::abs(prices[i] - native[i]);
    largest = std::isnan(difference) ? INFINITY : std::max(largest, difference);
  }
  return largest;
}

int run(const std::string& folder) {
  const std::vector<option> book = make_book();
  ferry::DeviceInfo best;
  const double finding = milliseconds([&] { best = best_device(); });
  std::printf("Pricing %zu American options on %s (%s)\n\n", book.size(), best.device.name().c_str(),
              best.description.c_str());

  std::optional<ferry::Module> module;
  const double loading = milliseconds(
      [&] { module = ferry::load({folder + "/price.c", folder + "/lattice.c", folder + "/european.c"}); });
  const auto loaded_price = module->function<double(const option*)>("price");

  std::vector<double> first;
  std::vector<double> warm;
  const ferry::Options options{.device = best.device};
  const double first_run = milliseconds([&] { first = ferry::map(loaded_price, book, options); });
  const bool compiled = ferry::last_report().compilations > 0;
  const double warm_run = milliseconds([&] { warm = ferry::map(loaded_price, book, options); });

  std::vector<double> native(book.size());
  const double native_run = milliseconds([&] {
    for (std::size_t i = 0; i < book.size(); ++i) native[i] = price(&book[i]);
  });

  std::printf("%10.1f ms  ferry: finding the devices, which starts a GPU's driver\n", finding);
  std::printf("%10.1f ms  ferry: loading the C files\n", loading);
  std::printf("%10.1f ms  ferry: first run, %s\n", first_run,
              compiled ? "which compiles the kernel" : "with the kernel from the cache");
  std::printf("%10.1f ms  ferry: warm run, from host memory to host memory\n", warm_run);
  std::printf("%10.1f ms  native: a loop on one core, compiled beforehand with -O3 for any x86-64\n\n",
              native_run);
  std::printf("Native time over ferry's: %.1fx warm, %.1fx from the start through the first run.\n",
              native_run / warm_run, native_run / (finding + loading + first_run));

  const double difference = std::max(largest_difference(first, native), largest_difference(warm, native));
  const bool agree = difference <= tolerance;
  std::printf("The prices %s with native code's: the largest difference is %.1e, and %.0e is allowed.\n",
              agree ? "agree" : "DISAGREE", difference, tolerance);
  return agree ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) {
    std::fputs("usage: options-demo FOLDER, where FOLDER is examples/options\n", stderr);
    return static_cast<int>(ferry::Cause::usage);
  }
  try {
    return run(argv[1]);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "options-demo: %s\n", error.what());
    return 1;
  }
}
