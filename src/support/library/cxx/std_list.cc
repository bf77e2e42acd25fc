// The links of std::list, a ring through a header node.
#include <list>
#include <utility>

namespace std::__detail {
namespace {

void link(_List_node_base* before, _List_node_base* after) {
  before->_M_next = after;
  after->_M_prev = before;
}

}  // namespace

void _List_node_base::_M_hook(_List_node_base* const position) noexcept {
  link(position->_M_prev, this);
  link(this, position);
}

void _List_node_base::_M_unhook() noexcept { link(_M_prev, _M_next); }

void _List_node_base::_M_transfer(_List_node_base* const first, _List_node_base* const end) noexcept {
  if (this == end) return;
  _List_node_base* const last = end->_M_prev;
  link(first->_M_prev, end);
  link(_M_prev, first);
  link(last, this);
}

void _List_node_base::_M_reverse() noexcept {
  _List_node_base* node = this;
  do {
    std::swap(node->_M_next, node->_M_prev);
    node = node->_M_prev;
  } while (node != this);
}

void _List_node_base::swap(_List_node_base& one, _List_node_base& other) noexcept {
  if (&one == &other) return;
  const auto take_ring = [](_List_node_base& header, _List_node_base ring,
                            const _List_node_base& old_header) {
    const bool is_empty = ring._M_next == &old_header;
    link(&header, is_empty ? &header : ring._M_next);
    link(is_empty ? &header : ring._M_prev, &header);
  };
  const _List_node_base first_ring = one;
  take_ring(one, other, other);
  take_ring(other, first_ring, one);
}

}  // namespace std::__detail
