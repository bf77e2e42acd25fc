// Spreads map, sum, reduce and integrate over the ranks of an MPI communicator.
//
// Every function here is collective: all ranks call it with the same arguments, and all get the whole result.
// Each rank runs a share of every launch's items, and the ranks then exchange what those items gave. So the
// arithmetic is that of one process, and the result has the same bits on any number of ranks.
#pragma once

#include <mpi.h>

#include <algorithm>
#include <climits>
#include <cstdint>
#include <exception>
#include <optional>
#include <string>
#include <vector>

#include "ferry/ferry.hpp"
#include "ferry/team.hpp"

namespace ferry::detail {

class MpiTeam final : public Team {
 public:
  explicit MpiTeam(MPI_Comm ranks) : ranks_(ranks) {
    int started = 0;
    MPI_Initialized(&started);
    if (started == 0) throw Error(Cause::usage, "call MPI_Init before ferry::mpi");
    check(MPI_Comm_rank(ranks, &rank_));
    check(MPI_Comm_size(ranks, &size_));
    outer_ = exchange_team(this);
  }
  MpiTeam(const MpiTeam&) = delete;
  MpiTeam& operator=(const MpiTeam&) = delete;
  ~MpiTeam() { exchange_team(outer_); }

  void launch(const Loop& loop, const Options& options) override {
    std::size_t bytes = 0;
    for (std::size_t k = 0; k < loop.column_count; ++k) bytes += loop.columns[k].element_size;
    together(loop.count, bytes, [&] {
      if (loop.count > INT_MAX)
        throw Error(Cause::usage, "MPI cannot gather more than 2^31 - 1 results at once");
      launch_part(loop, first_item(loop, rank_), first_item(loop, rank_ + 1), options);
    });
    for (std::size_t k = 0; k < loop.column_count; ++k) {
      if (loop.columns[k].is_written()) gather(loop, loop.columns[k]);
    }
  }

  /// Does the work, and throws on every rank if it failed on any, or if they differ in the two numbers.
  template <class Work>
  void together(std::uint64_t count, std::uint64_t bytes, Work work) {
    std::exception_ptr own;
    try {
      if (!failure_) work();
    } catch (...) {
      own = std::current_exception();
    }
    // Once a failure is known to all, no rank waits for another again.
    if (!failure_) failure_ = compare(own, count, bytes);
    if (failure_) std::rethrow_exception(own ? own : failure_);
  }

 private:
  static void check(int status) {
    if (status == MPI_SUCCESS) return;
    char text[MPI_MAX_ERROR_STRING] = "";
    int length = 0;
    MPI_Error_string(status, text, &length);
    throw Error(Cause::environment, std::string("MPI failed: ") + text);
  }

  std::size_t first_item(const Loop& loop, int rank) const { return loop.count * rank / size_; }

  void gather(const Loop& loop, const Column& column) const {
    std::vector<int> counts(size_);
    std::vector<int> firsts(size_);
    for (int rank = 0; rank < size_; ++rank) {
      firsts[rank] = static_cast<int>(first_item(loop, rank));
      counts[rank] = static_cast<int>(first_item(loop, rank + 1)) - firsts[rank];
    }
    MPI_Datatype element{};
    check(MPI_Type_contiguous(static_cast<int>(column.element_size), MPI_BYTE, &element));
    check(MPI_Type_commit(&element));
    const int status =
        MPI_Allgatherv(MPI_IN_PLACE, 0, element, column.data, counts.data(), firsts.data(), element, ranks_);
    MPI_Type_free(&element);
    check(status);
  }

  std::exception_ptr compare(const std::exception_ptr& own, std::uint64_t count, std::uint64_t bytes) const {
    const auto items = static_cast<long long>(count);
    const auto size = static_cast<long long>(bytes);
    long long least[] = {own ? rank_ : size_, items, -items, size, -size};
    check(MPI_Allreduce(MPI_IN_PLACE, least, 5, MPI_LONG_LONG, MPI_MIN, ranks_));
    if (least[0] != size_) return std::make_exception_ptr(broadcast(own, static_cast<int>(least[0])));
    if (least[1] == -least[2] && least[3] == -least[4]) return nullptr;
    return std::make_exception_ptr(Error(
        Cause::usage, "the ranks disagree on the work: each must call ferry::mpi with the same arguments"));
  }

  static Error describe(const std::exception_ptr& failure) {
    try {
      std::rethrow_exception(failure);
    } catch (const Error& error) {
      return error;
    } catch (const std::bad_alloc&) {
      return {Cause::environment, "there is no memory left"};
    } catch (const std::exception& error) {
      return {Cause::code, error.what()};
    } catch (...) {
      return {Cause::code, "an item threw an exception"};
    }
  }

  Error broadcast(const std::exception_ptr& own, int root) const {
    const Error error = rank_ == root ? describe(own) : Error(Cause::code, "");
    std::string message = error.what();
    std::uint64_t facts[] = {message.size(), static_cast<std::uint64_t>(error.cause()),
                             error.item().has_value(), error.item().value_or(0)};
    check(MPI_Bcast(facts, 4, MPI_UINT64_T, root, ranks_));
    message.resize(std::min<std::uint64_t>(facts[0], INT_MAX));
    check(MPI_Bcast(message.data(), static_cast<int>(message.size()), MPI_CHAR, root, ranks_));
    return {static_cast<Cause>(facts[1]), "rank " + std::to_string(root) + ": " + message,
            facts[2] != 0 ? std::optional<std::size_t>(facts[3]) : std::nullopt};
  }

  MPI_Comm ranks_;
  int rank_ = 0;
  int size_ = 1;
  Team* outer_ = nullptr;
  std::exception_ptr failure_;
};

template <class Work>
auto in_team(MPI_Comm ranks, Work work) {
  MpiTeam team(ranks);
  std::optional<decltype(work())> result;
  team.together(0, 0, [&] { result.emplace(work()); });
  return std::move(*result);
}

/// Columns: the result.
template <class Result, class Compute>
void store_for_team(std::size_t index, void* compute, void* const* elements) {
  ::new (elements[0]) Result((*static_cast<Compute*>(compute))(index));
}

/// As ferry::map, which for a closure writes its results through a pointer where a team cannot see them.
template <class Callable, class Arguments, std::size_t... Inputs>
auto map_to_column(const Options& options, Callable& callable, const Arguments& all,
                   std::index_sequence<Inputs...> /*inputs*/) {
  auto compute = [&](std::size_t index) {
    return std::invoke(callable, element_of(std::get<Inputs>(all), index)...);
  };
  using Result = decltype(compute(0));
  static_assert(std::is_trivially_copy_constructible_v<Result> && std::is_trivially_destructible_v<Result>,
                "ferry::mpi::map needs a result that can be sent as plain bytes");
  const std::size_t count = common_size(std::get<Inputs>(all)...);
  return collect<Result>(count, [&](Result* results) {
    const Column column{results, sizeof(Result), alignof(Result), Column::write};
    launch({count, store_for_team<Result, decltype(compute)>, &compute, &column, 1}, options);
  });
}

}  // namespace ferry::detail

/// Each takes a communicator, and then what the function of that name in namespace ferry takes. If the work
/// fails on a rank, that rank gets its own exception, and the others a ferry::Error that names it.
namespace ferry::mpi {

template <class Callable, class... Arguments>
auto map(MPI_Comm ranks, Callable&& callable, Arguments&&... arguments) {
  return detail::in_team(ranks, [&] {
    constexpr std::size_t count = sizeof...(Arguments);
    const auto all = std::tie(arguments...);
    if constexpr (detail::is_loaded<std::decay_t<Callable>>) {
      return std::apply([&](auto&... each) { return ferry::map(callable, each...); }, all);
    } else if constexpr (std::is_same_v<std::decay_t<decltype(std::get<count - 1>(all))>, Options>) {
      return detail::map_to_column(std::get<count - 1>(all), callable, all,
                                   std::make_index_sequence<count - 1>());
    } else {
      return detail::map_to_column({}, callable, all, std::make_index_sequence<count>());
    }
  });
}

template <class Term>
auto sum(MPI_Comm ranks, std::size_t count, Term&& term, const Options& options = {}) {
  return detail::in_team(ranks, [&] { return detail::sum_terms_of<true>(count, term, options); });
}

template <class Term, class Initial, class Combine>
auto reduce(MPI_Comm ranks, std::size_t count, Term&& term, Initial initial, Combine combine,
            const Options& options = {}) {
  return detail::in_team(
      ranks, [&] { return detail::reduce_terms_of<true>(count, term, initial, combine, options); });
}

template <class Callable>
auto integrate(MPI_Comm ranks, Callable&& f, double from, double to, const Options& options = {}) {
  return detail::in_team(ranks, [&] { return ferry::integrate(f, from, to, options); });
}

template <class Callable, std::size_t Dimensions>
auto integrate(MPI_Comm ranks, Callable&& f, const double (&from)[Dimensions], const double (&to)[Dimensions],
               const Options& options = {}) {
  return detail::in_team(ranks, [&] { return ferry::integrate(f, from, to, options); });
}

template <class Callable, std::size_t Dimensions>
auto integrate(MPI_Comm ranks, Callable&& f, const std::array<double, Dimensions>& from,
               const std::array<double, Dimensions>& to, const Options& options = {}) {
  return detail::in_team(ranks, [&] { return ferry::integrate(f, from, to, options); });
}

template <class Callable, class Rows>
auto integrate_each(MPI_Comm ranks, Callable&& f, double from, double to, const Rows& rows,
                    const Options& options = {}) {
  return detail::in_team(ranks, [&] { return ferry::integrate_each(f, from, to, rows, options); });
}

}  // namespace ferry::mpi
