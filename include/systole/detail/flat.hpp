// A tree, taken apart into its arrays and a description of everything else. Templates do only
// this; all further work on a `Flat` is compiled code.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "systole/array.hpp"
#include "systole/detail/checked_call.hpp"

namespace systole::detail {

/// The tokens of a structure. A record, sequence or map is followed by its children and `end`, and
/// a variant's `choice` by the tree that it holds.
enum class Token : char { leaf, fixed, none, record, sequence, map, key, end, choice };

struct Flat {
  Arrays leaves;
  /// Two trees of one type have the same structure exactly if they differ only in their arrays.
  std::string structure;

  void leaf(const Array& array);
  void token(Token token, std::string_view text = {});
};

/// Replaces a tree's leaves with new arrays.
struct Refill {
  Arrays::const_iterator next;

  void leaf(Array& array) { array = *next++; }
  void token(Token /*token*/, std::string_view /*text*/ = {}) {}
};

template <class T, template <class...> class Template>
inline constexpr bool is_instance = false;
template <template <class...> class Template, class... Args>
inline constexpr bool is_instance<Template<Args...>, Template> = true;

template <class T>
inline constexpr bool is_std_array = false;
template <class T, std::size_t N>
inline constexpr bool is_std_array<std::array<T, N>> = true;

template <std::size_t>
struct Anything {
  template <class T>
  operator T() const;
};

/// Whether an aggregate has at least as many fields as there are indices.
template <class T, std::size_t... I>
constexpr bool has_unlisted_field(std::index_sequence<I...> /*indices*/) {
  return std::is_aggregate_v<T> && requires { T{Anything<I>{}...}; };
}

/// The class that declares a member function.
template <class Owner>
Owner* owner_of(void (Owner::*member)() const);

/// Whether a class is larger than its listed fields, however they are padded.
template <class T, class... Fields>
constexpr bool has_room_to_spare(const std::tuple<Fields&...>* /*fields*/) {
  constexpr std::size_t kPadded =
      (((sizeof(Fields) + alignof(T) - 1) / alignof(T) * alignof(T)) + ... + 0);
  return sizeof(T) > kPadded + (std::is_polymorphic_v<T> ? sizeof(void*) : 0) + std::is_empty_v<T>;
}

template <class T>
inline constexpr bool holds_references = false;
template <template <class...> class Tuple, class... Items>
inline constexpr bool holds_references<Tuple<Items...>> = (std::is_reference_v<Items> || ...);

template <class Key>
std::string key_text(const Key& key) {
  if constexpr (std::is_convertible_v<const Key&, std::string_view>) {
    return std::string(key);
  } else if constexpr (std::is_enum_v<Key>) {
    return std::to_string(static_cast<std::underlying_type_t<Key>>(key));
  } else {
    static_assert(std::is_integral_v<Key>, "a map in a tree needs string, integer or enum keys");
    return std::to_string(key);
  }
}

// These two depend only on the type, so each mistake is reported once, however often it is walked.

template <class T>
void check_fields() {
  using Fields = decltype(std::declval<T&>().systole_fields());
  constexpr bool kIsOwner = std::is_same_v<decltype(detail::owner_of(&T::systole_owner)), T*>;
  static_assert(kIsOwner,
                "a derived struct needs its own SYSTOLE_FIELDS, with the fields of its base too");
  constexpr bool kListsAll =
      !has_unlisted_field<T>(std::make_index_sequence<std::tuple_size_v<Fields> + 1>{}) &&
      !has_room_to_spare<T>(static_cast<Fields*>(nullptr));
  static_assert(!kIsOwner || kListsAll, "SYSTOLE_FIELDS must list every field of the struct");
}

template <class T>
void check_holds_nothing() {
  static_assert(
      std::is_empty_v<T> || std::is_same_v<T, BadCall>,
      "an argument or a result is not a tree of arrays: add SYSTOLE_FIELDS(...) to the struct, or "
      "capture the value in a lambda");
}

template <class Tree, class Visitor>
void walk(Tree& tree, Visitor& visitor);

template <class Tuple, class Visitor, std::size_t... I>
void walk_each(Tuple& children, Visitor& visitor, std::index_sequence<I...> /*positions*/) {
  (detail::walk(std::get<I>(children), visitor), ...);
  visitor.token(Token::end);
}

template <class Tree, class Visitor>
void walk(Tree& tree, Visitor& visitor) {
  using T = std::remove_const_t<Tree>;
  if constexpr (std::is_same_v<T, Array>) {
    visitor.leaf(tree);
  } else if constexpr (requires { visitor.value(tree); }) {
    visitor.value(tree);
  } else if constexpr (requires { tree.systole_fields(); }) {
    detail::check_fields<T>();
    const auto fields = tree.systole_fields();
    visitor.token(Token::record, T::systole_field_names());
    detail::walk_each(fields, visitor,
                      std::make_index_sequence<std::tuple_size_v<decltype(fields)>>{});
  } else if constexpr (is_instance<T, std::tuple> || is_instance<T, std::pair>) {
    static_assert(!std::is_same_v<Visitor, Refill> || !holds_references<T>,
                  "this tree is copied, and references would be written through: use std::tuple(a, "
                  "b) in place of std::tie(a, b)");
    visitor.token(Token::sequence);
    detail::walk_each(tree, visitor, std::make_index_sequence<std::tuple_size_v<T>>{});
  } else if constexpr (is_instance<T, std::vector> || is_std_array<T>) {
    visitor.token(Token::sequence);
    using Child = std::conditional_t<std::is_same_v<T, std::vector<bool>>, const bool,
                                     std::remove_reference_t<decltype(*tree.begin())>>;
    // NOLINTNEXTLINE(performance-implicit-conversion-in-loop): a vector<bool> gives proxies.
    for (Child& child : tree) detail::walk(child, visitor);
    visitor.token(Token::end);
  } else if constexpr (is_instance<T, std::map>) {
    visitor.token(Token::map);
    for (auto& [key, child] : tree) {
      visitor.token(Token::key, detail::key_text(key));
      detail::walk(child, visitor);
    }
    visitor.token(Token::end);
  } else if constexpr (is_instance<T, std::optional>) {
    tree ? detail::walk(*tree, visitor) : visitor.token(Token::none);
  } else if constexpr (is_instance<T, std::variant>) {
    visitor.token(Token::choice, std::to_string(tree.index()));
    std::visit([&](auto& held) { detail::walk(held, visitor); }, tree);
  } else if constexpr (Element<T> || std::is_enum_v<T>) {
    visitor.token(Token::fixed, {reinterpret_cast<const char*>(&tree), sizeof tree});
  } else if constexpr (std::is_convertible_v<const T&, std::string_view>) {
    visitor.token(Token::fixed, tree);
  } else {
    detail::check_holds_nothing<T>();
    visitor.token(Token::none);
  }
}

template <class Tree>
Flat flatten(const Tree& tree) {
  Flat flat;
  detail::walk(tree, flat);
  return flat;
}

/// The tree with its leaves replaced by the first of `leaves`, which must hold enough.
template <class Tree>
Tree refill(Tree tree, const Arrays& leaves) {
  Refill visitor{leaves.begin()};
  detail::walk(tree, visitor);
  return tree;
}

/// Each leaf's dotted path.
std::vector<std::string> paths(const Flat& flat);

/// Throws, in the name of `operation`, unless both have their leaves at the same paths.
void require_same_paths(std::string_view operation, const Flat& a, const Flat& b);

}  // namespace systole::detail
