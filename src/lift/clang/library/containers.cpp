// What libstdc++ keeps in its shared library of std::string, std::map, std::set and std::list.
#include <list>
#include <map>
#include <new>
#include <string>

// NOLINTBEGIN: the names are libstdc++'s own.
template class std::allocator<char>;
template class std::basic_string<char>;
template std::string std::operator+(const char*, const std::string&);
template std::string std::operator+(char, const std::string&);
template std::string std::operator+(const std::string&, const std::string&);

namespace {

/// A tree's header is red. Its parent is the root, and its children are the first and the last
/// node.
using TreeLinks = std::_Rb_tree_node_base;

TreeLinks*& child(TreeLinks* node, bool right) { return right ? node->_M_right : node->_M_left; }

TreeLinks* furthest(TreeLinks* node, bool right) {
  while (child(node, right) != nullptr) node = child(node, right);
  return node;
}

bool is_header(const TreeLinks* node) {
  return node->_M_color == std::_S_red && node->_M_parent->_M_parent == node;
}

TreeLinks* neighbour(TreeLinks* node, bool right) {
  if (child(node, right) != nullptr) return furthest(child(node, right), !right);
  while (!is_header(node->_M_parent) && node == child(node->_M_parent, right))
    node = node->_M_parent;
  return node->_M_parent;
}

/// Hangs `other`, which may be null, where `node` hangs.
void put_in_place_of(TreeLinks* node, TreeLinks* other, TreeLinks& header) {
  TreeLinks* parent = node->_M_parent;
  (parent == &header ? header._M_parent : child(parent, node == parent->_M_right)) = other;
  if (other != nullptr) other->_M_parent = parent;
}

void adopt(TreeLinks* parent, bool right, TreeLinks* node) {
  child(parent, right) = node;
  if (node != nullptr) node->_M_parent = parent;
}

/// Puts a node above its parent.
void promote(TreeLinks* node, TreeLinks& header) {
  TreeLinks* parent = node->_M_parent;
  const bool right = node == parent->_M_right;
  put_in_place_of(parent, node, header);
  adopt(parent, right, child(node, !right));
  adopt(node, !right, parent);
}

using ListLinks = std::__detail::_List_node_base;

void link_nodes(ListLinks* first, ListLinks* second) {
  first->_M_next = second;
  second->_M_prev = first;
}

/// Gives a list's `header` the nodes of another, which lies at `other` and had these `links`.
void take_nodes(ListLinks& header, const ListLinks& links, const ListLinks* other) {
  const bool is_empty = links._M_next == other;
  link_nodes(&header, is_empty ? &header : links._M_next);
  link_nodes(is_empty ? &header : links._M_prev, &header);
}

}  // namespace

/// Whether the address is known when the function is traced.
extern "C" int __systole_is_known(const void* address) noexcept;
extern "C" void __systole_require_known_node(const void* node) noexcept;

/// adapt_containers.cpp calls it.
extern "C" void __systole_destroy_tree(void* tree, TreeLinks* node,
                                       void (*drop)(void*, TreeLinks*)) {
  while (node != nullptr) {
    TreeLinks* next = node->_M_left;
    if (next == nullptr) {
      next = node->_M_right;
      drop(tree, node);
    } else {
      node->_M_left = next->_M_right;
      next->_M_right = node;
    }
    node = next;
  }
}

namespace std {

TreeLinks* _Rb_tree_increment(TreeLinks* node) throw() { return neighbour(node, true); }
TreeLinks* _Rb_tree_decrement(TreeLinks* node) throw() {
  return is_header(node) ? node->_M_right : neighbour(node, false);
}
const TreeLinks* _Rb_tree_increment(const TreeLinks* node) throw() {
  return _Rb_tree_increment(const_cast<TreeLinks*>(node));
}
const TreeLinks* _Rb_tree_decrement(const TreeLinks* node) throw() {
  return _Rb_tree_decrement(const_cast<TreeLinks*>(node));
}

void _Rb_tree_insert_and_rebalance(const bool left, TreeLinks* node, TreeLinks* parent,
                                   TreeLinks& header) throw() {
  __systole_require_known_node(node);
  *node = {_S_red, parent, nullptr, nullptr};
  if (parent == &header) {
    header._M_parent = header._M_left = header._M_right = node;
  } else {
    child(parent, !left) = node;
    if (child(&header, !left) == parent) child(&header, !left) = node;
  }
  // Rotations at places that depend on the data would take far more code than they save steps.
  const bool is_known = __systole_is_known(parent) != 0;
  while (is_known && node != header._M_parent && node->_M_parent->_M_color == _S_red) {
    parent = node->_M_parent;
    TreeLinks* grandparent = parent->_M_parent;
    const bool right = parent == grandparent->_M_right;
    grandparent->_M_color = _S_red;
    if (TreeLinks* uncle = child(grandparent, !right);
        uncle != nullptr && uncle->_M_color == _S_red) {
      parent->_M_color = uncle->_M_color = _S_black;
      node = grandparent;
      continue;
    }
    if (node == child(parent, !right)) {
      promote(node, header);
      parent = node;
    }
    promote(parent, header);
    parent->_M_color = _S_black;
    break;
  }
  header._M_parent->_M_color = _S_black;
}

// It does not rebalance. That never makes the tree taller, and keeps the lifted code short.
TreeLinks* _Rb_tree_rebalance_for_erase(TreeLinks* const node, TreeLinks& header) throw() {
  for (const bool right : {false, true}) {
    if (child(&header, right) == node) child(&header, right) = neighbour(node, !right);
  }
  TreeLinks* heir = node->_M_left != nullptr ? node->_M_left : node->_M_right;
  if (node->_M_left != nullptr && node->_M_right != nullptr) {
    heir = furthest(node->_M_right, false);
    put_in_place_of(heir, heir->_M_right, header);
    adopt(heir, false, node->_M_left);
    adopt(heir, true, node->_M_right);
  }
  put_in_place_of(node, heir, header);
  if (heir != nullptr) heir->_M_color = _S_black;
  return node;
}

namespace __detail {

void _List_node_base::_M_hook(_List_node_base* const before) noexcept {
  _M_next = before;
  _M_prev = before->_M_prev;
  _M_prev->_M_next = before->_M_prev = this;
}

void _List_node_base::_M_transfer(_List_node_base* const first,
                                  _List_node_base* const end) noexcept {
  if (this == end) return;
  _List_node_base* const last = end->_M_prev;
  link_nodes(first->_M_prev, end);
  link_nodes(_M_prev, first);
  link_nodes(last, this);
}

void _List_node_base::_M_reverse() noexcept {
  _List_node_base* node = this;
  do {
    std::swap(node->_M_next, node->_M_prev);
    node = node->_M_prev;
  } while (node != this);
}

void _List_node_base::swap(_List_node_base& a, _List_node_base& b) noexcept {
  const _List_node_base was_a = a, was_b = b;
  take_nodes(a, was_b, &b);
  take_nodes(b, was_a, &a);
}

void _List_node_base::_M_unhook() noexcept {
  _M_prev->_M_next = _M_next;
  _M_next->_M_prev = _M_prev;
}

}  // namespace __detail
}  // namespace std
// NOLINTEND
