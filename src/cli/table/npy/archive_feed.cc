#include "cli/table/npy/archive_feed.hpp"

#include <utility>

#include "cli/table/messages.hpp"
#include "cli/table/npy/archive.hpp"
#include "cli/table/npy/feed.hpp"

namespace ferry::cli {
namespace {

const Target* target_named(const Names& names, const std::string& name) {
  const Names::Match match = names.match(name, false);
  return match.targets.size() == 1 ? match.targets[0] : nullptr;
}

class NpzFeed final : public Feed {
 public:
  NpzFeed(const std::string& path, const Names& names) : archive_(path) {
    for (const std::string& name : archive_.names()) {
      const Target* target = target_named(names, name);
      Array& array = arrays_.emplace_back(headings_.size(), target ? *target : Target{name, 0, 1, true});
      if (const std::vector<std::string> fields = fields_of(arrays_.size() - 1, target); !fields.empty()) {
        headings_.insert(headings_.end(), fields.begin(), fields.end());
      } else if (array.target.scalar) {
        headings_.push_back(name);
      } else {
        for (std::size_t i = 0; i < target->count; ++i)
          headings_.push_back(names.slots()[target->first + i].name);
      }
      array.end_column = headings_.size();
    }
  }

  const std::string& name() const override { return archive_.path(); }
  const std::vector<std::string>& headings() const override { return headings_; }

  void connect(std::vector<Link> links, std::span<const Slot> slots) override {
    for (std::size_t index = 0; index < arrays_.size(); ++index) {
      const Array& array = arrays_[index];
      std::vector<Link> own;
      for (const auto [column, slot] : links) {
        if (column >= array.first_column && column < array.end_column)
          own.push_back({column - array.first_column, slot});
      }
      if (own.empty()) continue;
      NpyFeed& feed = *feeds_.emplace_back(std::make_unique<NpyFeed>(archive_.open(index), ""));
      if (!feed.structured()) feed.divide_among(array.target);
      feed.connect(std::move(own), slots);
      if (feed.row_count() != feeds_[0]->row_count()) {
        fail(Cause::code, "{} has {}, but {} has {}; give a single value with --set", feed.name(),
             counted(feed.row_count(), "row"), feeds_[0]->name(), feeds_[0]->row_count());
      }
    }
    if (feeds_.empty()) fail(Cause::usage, "flags take the place of all that {} would supply", name());
  }

  std::size_t read(Rows& rows, std::size_t wanted) override {
    std::size_t count = 0;
    for (const auto& feed : feeds_) count = feed->read(rows, wanted);
    return count;
  }

  std::string place(std::size_t row) const override { return feeds_[0]->place(row); }
  std::optional<double> expected_rows() const override { return feeds_[0]->expected_rows(); }

 private:
  struct Array {
    std::size_t first_column;
    Target target;  // what a plain array's rows fill
    std::size_t end_column = 0;
  };

  /// Empty for a plain array. One that cannot be read is refused only if an input needs it.
  std::vector<std::string> fields_of(std::size_t array, const Target* target) const try {
    const NpyFeed feed(archive_.open(array), target ? target->name : "");
    return feed.structured() ? feed.headings() : std::vector<std::string>();
  } catch (const Error&) {
    return {};
  }

  NpzArchive archive_;
  std::vector<Array> arrays_;
  std::vector<std::string> headings_;
  std::vector<std::unique_ptr<NpyFeed>> feeds_;  // of the arrays that are read
};

}  // namespace

std::unique_ptr<Feed> open_npz(const std::string& path, const Names& names) {
  return std::make_unique<NpzFeed>(path, names);
}

InputFile open_npz_array(const std::string& path, const Names& names, const Target& target) {
  const NpzArchive archive(path);
  std::vector<std::size_t> fitting;
  for (std::size_t array = 0; array < archive.names().size(); ++array) {
    if (archive.names().size() == 1 || target_named(names, archive.names()[array]) == &target) {
      fitting.push_back(array);
    }
  }
  if (fitting.size() != 1) {
    fail(Cause::code, "{0} holds {1}; choose one with --in {0} --column {2}=ARRAY", path,
         counted(archive.names().size(), "array"), target.name);
  }
  return archive.open(fitting[0]);
}

}  // namespace ferry::cli
