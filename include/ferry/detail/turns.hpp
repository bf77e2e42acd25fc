#pragma once

#include <cstddef>

namespace ferry::detail {

/// Lets threads do one step each in the order of their tickets.
class Turns {
 public:
  /// If it ends before its turn has, no later turn comes.
  class Ticket {
   public:
    explicit Ticket(Turns& turns)
        : turns_(turns), number_(__atomic_fetch_add(&turns.issued_, 1, __ATOMIC_RELAXED)) {}
    Ticket(const Ticket&) = delete;
    Ticket& operator=(const Ticket&) = delete;
    ~Ticket() {
      if (!has_passed_) __atomic_store_n(&turns_.is_broken_, true, __ATOMIC_RELAXED);
    }

    std::size_t number() const { return number_; }
    /// False if the turn will not come.
    bool wait() const noexcept;
    void pass() {
      has_passed_ = true;
      __atomic_store_n(&turns_.current_, number_ + 1, __ATOMIC_RELEASE);
    }

   private:
    Turns& turns_;
    std::size_t number_;
    bool has_passed_ = false;
  };

 private:
  std::size_t issued_ = 0;
  std::size_t current_ = 0;
  bool is_broken_ = false;
};

}  // namespace ferry::detail
