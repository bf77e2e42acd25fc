// Brings home what a call hands to the kernel, and keeps it there until the call returns.
//
// Every call in call_list.def takes at most six integers or pointers, so one form of wrapper serves them all.
#include <asm/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <ucontext.h>

#include <climits>
#include <cstring>
#include <optional>
#include <span>

#include "base/threads/entry.hpp"
#include "runtime/interpose/mapping.hpp"
#include "runtime/memory/driver_facts.hpp"
#include "runtime/memory/host_access.hpp"
#include "runtime/memory/host_traffic.hpp"
#include "runtime/memory/tracking.hpp"
#include "runtime/memory/wrapped.hpp"

namespace ferry::runtime {
namespace {

using Word = std::uint64_t;
using Call = Word(Word, Word, Word, Word, Word, Word);
using Words = std::array<Word, 6>;
using StackedWords = std::array<Word, 16>;  // passed by value, it lies where further arguments do

constexpr const char* kept_by_system =
    "the system keeps using it, as a stack, a buffer or a word to sleep on";
constexpr const char* asynchronous = "the program uses asynchronous I/O";

void bar_block_at(Address address) {
  if (Block* block = block_at(address)) bar_block(*block, kept_by_system);
}

class HandedMemory {
 public:
  HandedMemory(std::string_view letters, const Words& words) noexcept {
    const auto word_for = [&](char letter, Word otherwise) {
      return letters.find(letter) != std::string_view::npos ? words[letters.find(letter)] : otherwise;
    };
    for (std::size_t k = 0; k < letters.size(); ++k) {
      const Word word = words[k];
      switch (letters[k]) {
        case 'r':
        case 'w': add(word, word_for('n', 0) * word_for('x', 1), letters[k] == 'w'); break;
        case 'p': add_object(word, PATH_MAX); break;
        case 'a': add_object(word, address_limit); break;
        case 'v':
        case 'V': add_buffers(word, static_cast<int>(words[k + 1]), letters[k] == 'V'); break;
        case 'm':
        case 'M': add_message(word, letters[k] == 'M'); break;
        case 's': add_strings(word); break;
        case 'k': bar_block_at(word); break;
        case 'K': bar_block_at(word != 0 ? *static_cast<const Address*>(pointer_to(word)) : 0); break;
        case '*': all_.emplace(); break;
        case '!': stop_keeping_blocks(asynchronous); break;
        default: break;
      }
    }
  }

 private:
  void add(Address address, std::uint64_t size, bool for_writing) {
    if (size <= Block::largest_span) or_stop([&] { access_.add(bytes_at(address, size), for_writing); });
  }

  /// Its length is not known, but it ends with its block.
  void add_object(Address address, std::uint64_t most) {
    if (const Block* block = block_at(address))
      add(address, std::min(most, block->span().end - address), true);
  }

  void add_buffers(Address list, std::int64_t count, bool for_writing) {
    if (list == 0 || count < 0 || count > IOV_MAX) return;
    add(list, count * sizeof(iovec), false);
    for (const iovec& buffer : std::span(static_cast<const iovec*>(pointer_to(list)), count))
      add(address_of(buffer.iov_base), buffer.iov_len, for_writing);
  }

  void add_message(Address address, bool for_writing) {
    if (address == 0) return;
    add(address, sizeof(msghdr), for_writing);
    const msghdr& message = *static_cast<const msghdr*>(pointer_to(address));
    add(address_of(message.msg_name), message.msg_namelen, for_writing);
    add(address_of(message.msg_control), message.msg_controllen, for_writing);
    add_buffers(address_of(message.msg_iov), static_cast<std::int64_t>(message.msg_iovlen), for_writing);
  }

  void add_strings(Address list) {
    add_object(list, address_limit);
    for (auto* text = static_cast<char**>(pointer_to(list)); text != nullptr && *text != nullptr; ++text)
      add(address_of(*text), std::strlen(*text) + 1, false);
  }

  HostAccess access_;
  std::optional<AllAtHome> all_;
};

/// ferry's own calls are given only memory that it has already brought home, or that may fail to be read.
bool needs_care() { return is_tracking.load(std::memory_order_relaxed) && !is_inside_runtime(); }

Word call_with_care(Wrapped<Call>& call, std::string_view letters, const Words& words) {
  std::optional<Touching> touching(HostTouch{call.name});
  const HandedMemory memory(letters, words);
  touching.reset();
  return std::apply(call.get(), words);
}

/// For a call by number. Most take only direct pointers.
std::string_view letters_of_system_call(long number, const Words& words) {
  switch (number) {
    case SYS_read:
    case SYS_pread64: return "-wn";
    case SYS_write:
    case SYS_pwrite64: return "-rn";
    case SYS_futex: return "k";
    case SYS_clock_gettime: return "-p";  // as some builds of libstdc++ read the clock
    case SYS_gettid:
    case SYS_getpid: return "";
    case SYS_mmap:
    case SYS_mremap:
    case SYS_munmap:
    case SYS_mprotect:
    case SYS_madvise:
    case SYS_mbind:
    case SYS_mlock: return before_remapping(bytes_at(words[0], words[1]), false), "";
    case SYS_io_setup:
    case SYS_io_submit:
    case SYS_io_uring_setup:
    case SYS_io_uring_enter:
    case SYS_vmsplice:
    case SYS_userfaultfd: return "!";
    default: return "*";
  }
}

/// Terminals' and sockets' requests have one direct pointer. So have those of GPU drivers, whose own threads
/// must not wait for a fetch.
bool has_only_direct_pointer(Word request) {
  constexpr unsigned socket_requests = 0x89;
  return _IOC_TYPE(request) == 'T' || _IOC_TYPE(request) == socket_requests || is_gpu_driver_request(request);
}

FERRY_WRAPPED_AS(ioctl, Call);
FERRY_WRAPPED_AS(syscall, long(long, Word, Word, Word, Word, Word, Word));
FERRY_WRAPPED_AS(dlopen, void*(const char*, int));
FERRY_WRAPPED_AS(makecontext, void(ucontext_t*, Word, Word, Word, Word, Word, StackedWords));
FERRY_WRAPPED_AS(clone, long(Word, Word, Word, Word, Word, Word, Word));

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier, bugprone-macro-parentheses, readability-identifier-naming)
#define CALL(name, letters)                                                        \
  namespace {                                                                      \
  FERRY_WRAPPED_AS(name, Call);                                                    \
  }                                                                                \
  Call wrap_##name asm(#name);                                                     \
  Word wrap_##name(Word a, Word b, Word c, Word d, Word e, Word f) {               \
    return needs_care() ? call_with_care(next_##name, letters, {a, b, c, d, e, f}) \
                        : next_##name(a, b, c, d, e, f);                           \
  }
#include "runtime/interpose/call_list.def"
#undef CALL
// NOLINTEND(bugprone-reserved-identifier, bugprone-macro-parentheses, readability-identifier-naming)

Call wrap_ioctl asm("ioctl");
Word wrap_ioctl(Word a, Word b, Word c, Word d, Word e, Word f) {
  const char* letters = !needs_care() ? "" : has_only_direct_pointer(b) ? "--p" : "*";
  return call_with_care(next_ioctl, letters, {a, b, c, d, e, f});
}

long wrap_syscall(long number, Word a, Word b, Word c, Word d, Word e, Word f) asm("syscall");
long wrap_syscall(long number, Word a, Word b, Word c, Word d, Word e, Word f) {
  const Words words{a, b, c, d, e, f};
  const HandedMemory memory(needs_care() ? letters_of_system_call(number, words) : "", words);
  return next_syscall(number, a, b, c, d, e, f);
}

long wrap_clone(Word a, Word stack, Word c, Word d, Word e, Word f, Word g) asm("clone");
long wrap_clone(Word a, Word stack, Word c, Word d, Word e, Word f, Word g) {
  const HandedMemory memory(needs_care() ? "k*" : "", {stack - 1});
  return next_clone(a, stack, c, d, e, f, g);
}

void wrap_makecontext(ucontext_t* context, Word b, Word c, Word d, Word e, Word f,
                      StackedWords rest) asm("makecontext");
void wrap_makecontext(ucontext_t* context, Word b, Word c, Word d, Word e, Word f, StackedWords rest) {
  bar_block_at(address_of(context->uc_stack.ss_sp));
  next_makecontext(context, b, c, d, e, f, rest);
}

/// dlopen searches the paths of the object that called it, so the call must stay that object's.
void* wrap_dlopen(const char* path, int flags) asm("dlopen");
void* wrap_dlopen(const char* path, int flags) {
  if (path != nullptr && !is_inside_runtime()) prepare_for_library(path);
  [[clang::musttail]] return next_dlopen.get()(path, flags);
}

}  // namespace ferry::runtime
