// A tree, like JAX's pytree, is an Array; or a std::vector, array, tuple, pair, map, optional or
// variant of trees; or a struct of trees with SYSTOLE_FIELDS. It may also contain numbers, enums
// and strings. These are static values: transforms pass them through untraced, and `jit` compiles
// again for each new value.
#pragma once

#include <string>
#include <vector>

#include "systole/detail/checked_call.hpp"
#include "systole/detail/flat.hpp"

/// Makes a struct a tree. List every field; the names become the paths in errors and in files.
#define SYSTOLE_FIELDS(...)                                       \
  auto systole_fields() { return ::std::tie(__VA_ARGS__); }       \
  auto systole_fields() const { return ::std::tie(__VA_ARGS__); } \
  void systole_owner() const {}                                   \
  static constexpr const char* systole_field_names() { return #__VA_ARGS__; }

namespace systole {

namespace detail {
void block_until_ready(const Flat& flat);
}  // namespace detail

/// Computes every array in the tree and waits for the device. Throws if a computation failed.
template <class Tree>
void block_until_ready(const Tree& tree) {
  detail::block_until_ready(detail::flatten(tree));
}

namespace tree {

template <class Tree>
std::vector<Array> leaves(const Tree& tree) {
  return detail::flatten(tree).leaves;
}

/// The leaves' names, such as "layers.0.bias".
template <class Tree>
std::vector<std::string> paths(const Tree& tree) {
  return detail::paths(detail::flatten(tree));
}

/// Applies `f` to the corresponding leaves of the trees, and returns a tree like the first.
template <class F, class Tree, class... Others>
Tree map(const F& f, const Tree& tree, const Others&... others) {
  detail::Flat flat = detail::flatten(tree);
  [&](const auto&... rest) {
    (detail::require_same_paths("tree::map", flat, rest), ...);
    for (std::size_t i = 0; i < flat.leaves.size(); ++i) {
      flat.leaves[i] = detail::checked_call<detail::Caller::tree_map>(
          f, std::as_const(flat.leaves[i]), rest.leaves[i]...);
    }
  }(detail::flatten(others)...);
  return detail::refill(tree, flat.leaves);
}

}  // namespace tree
}  // namespace systole
