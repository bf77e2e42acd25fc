#include "runtime/gpu/transaction/repair.hpp"

namespace ferry::runtime {

void apply(Repair repair, KernelChoice& choice) {
  // A range that an index array bounds may be far wider than what the items touch.
  if ((!repair.written.empty() || !repair.unfetchable.empty()) && choice.drop_premises()) return;
  if (!repair.written.empty()) return choice.thaw(repair.written);
  if (!repair.unfetchable.empty()) {
    abi::Hints& hints = repair.hints.emplace(choice.kernel().compiled().hints);
    // A range that comes back under another name would otherwise do so for ever.
    hints.check_everything = hints.unfetchable.size() > 64;
    for (abi::Range& range : repair.unfetchable) {
      range.always = false;
      hints.unfetchable.push_back(std::move(range));
    }
  }
  if (repair.hints) return choice.recompile(std::move(*repair.hints));
  if (repair.must_rebind) choice.rebind();
}

}  // namespace ferry::runtime
