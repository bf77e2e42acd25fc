// The red-black tree under std::map and std::set. Trees cross between host and device, so these keep
// libstdc++'s conventions: the header node is red, its parent is the root, whose parent it is in turn, and
// its left and right are the least and greatest nodes.
#include <map>

namespace {

using Node = std::_Rb_tree_node_base;

enum class Side : bool { left, right };

Side opposite(Side side) { return side == Side::left ? Side::right : Side::left; }
Node*& child(Node* node, Side side) { return side == Side::left ? node->_M_left : node->_M_right; }
Side side_of(const Node* node, const Node* parent) {
  return parent->_M_left == node ? Side::left : Side::right;
}
bool is_red(const Node* node) { return node != nullptr && node->_M_color == std::_S_red; }
bool is_header(const Node* node) { return is_red(node) && node->_M_parent->_M_parent == node; }

Node* outermost(Node* node, Side side) {
  while (child(node, side) != nullptr) node = child(node, side);
  return node;
}

/// The next node in order on that side, or the header after the last.
Node* neighbour(const Node* start, Side side) {
  Node* node = const_cast<Node*>(start);
  if (child(node, side) != nullptr) return outermost(child(node, side), opposite(side));
  const auto is_root = [](const Node* candidate) { return candidate->_M_parent->_M_parent == candidate; };
  while (child(node->_M_parent, side) == node && !is_root(node)) node = node->_M_parent;
  return node->_M_parent;
}

/// Hangs `replacement`, which may be null, where `node` hangs.
void transplant(Node* node, Node* replacement, Node& header) {
  Node* parent = node->_M_parent;
  (parent == &header ? header._M_parent : child(parent, side_of(node, parent))) = replacement;
  if (replacement != nullptr) replacement->_M_parent = parent;
}

void attach(Node* parent, Side side, Node* node) {
  child(parent, side) = node;
  if (node != nullptr) node->_M_parent = parent;
}

/// Moves `node` down on that side.
void rotate(Node* node, Side side, Node& header) {
  Node* rising = child(node, opposite(side));
  transplant(node, rising, header);
  attach(node, opposite(side), child(rising, side));
  attach(rising, side, node);
}

/// Paths through `node`, which may be null, have one black node too few.
void restore_black(Node* node, Node* parent, Node& header) {
  for (; parent != &header && !is_red(node); node = parent, parent = node->_M_parent) {
    const Side near = side_of(node, parent);
    const Side far = opposite(near);
    if (is_red(child(parent, far))) {
      std::swap(parent->_M_color, child(parent, far)->_M_color);
      rotate(parent, near, header);
    }
    Node* sibling = child(parent, far);
    if (!is_red(sibling->_M_left) && !is_red(sibling->_M_right)) {
      sibling->_M_color = std::_S_red;
      continue;
    }
    if (!is_red(child(sibling, far))) {
      rotate(sibling, far, header);
      sibling = child(parent, far);
    }
    sibling->_M_color = parent->_M_color;
    parent->_M_color = child(sibling, far)->_M_color = std::_S_black;
    rotate(parent, near, header);
    return;
  }
  if (node != nullptr) node->_M_color = std::_S_black;
}

}  // namespace

namespace std {

const Node* _Rb_tree_increment(const Node* node) noexcept { return neighbour(node, Side::right); }
Node* _Rb_tree_increment(Node* node) noexcept { return neighbour(node, Side::right); }

Node* _Rb_tree_decrement(Node* node) noexcept {
  return is_header(node) ? node->_M_right : neighbour(node, Side::left);
}
const Node* _Rb_tree_decrement(const Node* node) noexcept {
  return _Rb_tree_decrement(const_cast<Node*>(node));
}

[[gnu::noinline]] void _Rb_tree_insert_and_rebalance(const bool on_left, Node* node, Node* parent,
                                                     Node& header) noexcept {
  *node = {_S_red, parent, nullptr, nullptr};
  if (parent == &header) {
    header._M_parent = header._M_left = header._M_right = node;
  } else {
    const Side side = on_left ? Side::left : Side::right;
    child(parent, side) = node;
    if (child(&header, side) == parent) child(&header, side) = node;
  }

  while (node != header._M_parent && is_red(node->_M_parent)) {
    parent = node->_M_parent;
    Node* grandparent = parent->_M_parent;
    const Side side = side_of(parent, grandparent);
    grandparent->_M_color = _S_red;
    if (Node* uncle = child(grandparent, opposite(side)); is_red(uncle)) {
      parent->_M_color = uncle->_M_color = _S_black;
      node = grandparent;
      continue;
    }
    if (side_of(node, parent) != side) rotate(parent, side, header);
    child(grandparent, side)->_M_color = _S_black;
    rotate(grandparent, opposite(side), header);
    break;
  }
  header._M_parent->_M_color = _S_black;
}

[[gnu::noinline]] Node* _Rb_tree_rebalance_for_erase(Node* const node, Node& header) noexcept {
  for (const Side end : {Side::left, Side::right}) {
    if (child(&header, end) != node) continue;
    Node* inner = child(node, opposite(end));
    child(&header, end) = inner != nullptr ? outermost(inner, end) : node->_M_parent;
  }

  // A node with two children gives its place and colour to its successor, which has at most one.
  Node* unlinked =
      node->_M_left != nullptr && node->_M_right != nullptr ? outermost(node->_M_right, Side::left) : node;
  Node* orphan = unlinked->_M_left != nullptr ? unlinked->_M_left : unlinked->_M_right;
  Node* parent = unlinked->_M_parent == node ? unlinked : unlinked->_M_parent;
  const bool loses_black = !is_red(unlinked);
  transplant(unlinked, orphan, header);
  if (unlinked != node) {
    transplant(node, unlinked, header);
    attach(unlinked, Side::left, node->_M_left);
    attach(unlinked, Side::right, node->_M_right);
    unlinked->_M_color = node->_M_color;
  }
  if (loses_black) restore_black(orphan, parent, header);
  return node;
}

}  // namespace std
