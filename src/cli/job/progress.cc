#include "cli/job/progress.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "cli/table/messages.hpp"

namespace ferry::cli {
namespace {

constexpr const char* erase_line = "\r\x1b[K";

bool terminal_can_redraw() {
  const char* kind = std::getenv("TERM");
  return isatty(STDERR_FILENO) && !(kind && std::string_view(kind) == "dumb");
}

std::size_t terminal_width() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

std::string clock_text(double seconds) {
  const auto whole = static_cast<long>(std::max(seconds, 0.0));
  if (whole >= 3600) return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
  return fmt::format("{}:{:02}", whole / 60, whole % 60);
}

}  // namespace

Progress::Progress(bool wanted) {
  if (wanted && terminal_can_redraw()) painter_ = std::thread([this] { paint_until_stopped(); });
}

Progress::~Progress() {
  if (!enabled()) return;
  {
    const auto lock = hide();
    stopped_ = true;
  }
  wake_.notify_one();
  painter_.join();
}

void Progress::advance(std::uint64_t rows, std::optional<double> expected_rows) {
  const std::lock_guard lock(mutex_);
  rows_ += rows;
  expected_rows_ = expected_rows;
  if (rows > 0) seconds_for_rows_ = seconds();
}

std::unique_lock<std::mutex> Progress::hide() {
  std::unique_lock lock(mutex_);
  if (drawn_) std::fputs(erase_line, stderr);
  drawn_ = false;
  return lock;
}

void Progress::paint_until_stopped() {
  std::unique_lock lock(mutex_);
  std::chrono::milliseconds delay(1000);
  while (!wake_.wait_for(lock, delay, [this] { return stopped_; })) {
    // A line that wrapped could not be erased.
    std::fputs((erase_line + line().substr(0, terminal_width() - 1)).c_str(), stderr);
    drawn_ = true;
    delay = std::chrono::milliseconds(200);
  }
}

std::string Progress::line() const {
  constexpr std::size_t width = 24;
  std::string done = fmt::format("{} in {}", counted(rows_, "row"), clock_text(seconds()));
  if (!expected_rows_ || *expected_rows_ < 1) return done;
  const double fraction = std::min(1.0, static_cast<double>(rows_) / *expected_rows_);
  const std::string bar(static_cast<std::size_t>(fraction * width), '#');
  const std::string left =
      rows_ == 0 ? "" : fmt::format(", about {} left", clock_text(seconds_for_rows_ / fraction - seconds()));
  return fmt::format("[{:<{}}] {:3.0f}%  {}{}", bar, width, 100 * fraction, done, left);
}

}  // namespace ferry::cli
