#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

namespace ferry::cli {

/// A bar on standard error, drawn only on a terminal, and only once the work has taken a second.
class Progress {
 public:
  explicit Progress(bool wanted);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  bool enabled() const { return painter_.joinable(); }
  void advance(std::uint64_t rows, std::optional<double> expected_rows);

  /// Takes the bar off the terminal for as long as the result lives.
  [[nodiscard]] std::unique_lock<std::mutex> hide();

 private:
  using Clock = std::chrono::steady_clock;

  void paint_until_stopped();
  std::string line() const;
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

  std::mutex mutex_;
  std::condition_variable wake_;
  Clock::time_point start_ = Clock::now();
  std::uint64_t rows_ = 0;
  std::optional<double> expected_rows_;
  double seconds_for_rows_ = 0;
  bool drawn_ = false;
  bool stopped_ = false;
  std::thread painter_;
};

}  // namespace ferry::cli
