// Addresses for functions whose machine code does not exist yet. A stub jumps through a slot, as an entry of
// the dynamic linker's PLT does, and the first call of any stub in a set has the whole set resolved.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <vector>

namespace ferry::runtime {

class Stubs {
 public:
  /// Gives each stub's target, in order. If it throws, the stub's caller gets the exception, and the next
  /// call tries again.
  using Resolver = std::function<std::vector<void*>()>;

  /// Null if there are not so many left.
  static std::shared_ptr<Stubs> create(std::size_t count, Resolver resolver);
  Stubs(std::vector<std::size_t> slots, Resolver resolver);
  Stubs(const Stubs&) = delete;
  Stubs& operator=(const Stubs&) = delete;
  ~Stubs();

  void* address(std::size_t index) const;

  static bool is_stub(const void* address);
  /// Does nothing to any other address.
  static void resolve(const void* address);
  /// For a thread that is about to wait for others. If it holds the dynamic linker's lock, as in a library's
  /// initialiser, they could not resolve a stub themselves. A failure is left for the first call to report.
  static void resolve_all();

 private:
  void resolve();

  std::vector<std::size_t> slots_;
  Resolver resolver_;
  std::mutex mutex_;
  bool resolved_ = false;
};

}  // namespace ferry::runtime
