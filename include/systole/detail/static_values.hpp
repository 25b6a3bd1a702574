// The numbers, enums and strings of a tree, to and from the text that a file holds.
#pragma once

#include <charconv>

#include "systole/detail/flat.hpp"

namespace systole::detail {

/// One text for a number or a string, two for a complex number, and any count for a list.
using ValueTexts = std::vector<std::string>;

template <class T>
concept SingleValue = (Element<T> && !Complex<T>) || std::is_enum_v<T> ||
                      std::is_convertible_v<const T&, std::string_view>;

/// A list is one value, so that loading can change its length.
template <class T>
concept Storable = SingleValue<T> || Complex<T> ||
                   ((is_instance<T, std::vector> || is_instance<T, std::optional>) &&
                    SingleValue<typename T::value_type>);

/// An enum, a bool or a character as an integer that `to_chars` takes.
template <class T>
auto as_number(T value) {
  if constexpr (std::is_enum_v<T>) {
    return +static_cast<std::underlying_type_t<T>>(value);
  } else {
    return +value;
  }
}

template <class T>
void append_texts(const T& value, ValueTexts& texts) {
  if constexpr (Complex<T>) {
    detail::append_texts(value.real(), texts);
    detail::append_texts(value.imag(), texts);
  } else if constexpr (is_instance<T, std::vector>) {
    for (const auto& item : value) detail::append_texts(item, texts);
  } else if constexpr (is_instance<T, std::optional>) {
    if (value) detail::append_texts(*value, texts);
  } else if constexpr (std::is_convertible_v<const T&, std::string_view>) {
    texts.emplace_back(std::string_view(value));
  } else {
    std::array<char, 48> digits{};
    char* const first = digits.data();
    texts.emplace_back(first,
                       std::to_chars(first, first + digits.size(), detail::as_number(value)).ptr);
  }
}

/// Does what it can. The caller finds out whether that was enough by taking the texts again.
template <class T>
void assign_texts(T& value, const ValueTexts& texts) {
  if constexpr (std::is_const_v<T>) {
    return;
  } else if constexpr (Complex<T>) {
    std::vector<typename T::value_type> parts;
    detail::assign_texts(parts, texts);
    if (parts.size() == 2) value = T(parts[0], parts[1]);
  } else if constexpr (is_instance<T, std::vector> || is_instance<T, std::optional>) {
    using Item = typename T::value_type;
    // A view cannot own a new string, so it stays as it is.
    if constexpr (std::is_same_v<Item, std::string> ||
                  !std::is_convertible_v<Item, std::string_view>) {
      value = T();
      for (const std::string& text : texts) {
        Item item{};
        detail::assign_texts(item, {text});
        if constexpr (is_instance<T, std::vector>) {
          value.push_back(item);
        } else {
          value = item;
        }
      }
    }
  } else if constexpr (std::is_same_v<T, std::string>) {
    if (texts.size() == 1) value = texts[0];
  } else if constexpr (!std::is_convertible_v<const T&, std::string_view>) {
    auto number = detail::as_number(value);
    for (const std::string& text : texts)
      std::from_chars(text.data(), text.data() + text.size(), number);
    value = static_cast<T>(number);
  }
}

/// A tree's values in order, among them which alternative each variant holds.
struct StaticValues {
  /// Has a `fixed` or a `choice` for each value, and no arrays.
  Flat places;
  std::vector<ValueTexts> values;

  void leaf(const Array& /*array*/) { places.token(Token::none); }
  void token(Token token, std::string_view text = {}) {
    places.token(token, text);
    if (token == Token::choice) values.push_back({std::string(text)});
  }
  template <Storable T>
  void value(const T& each) {
    places.token(Token::fixed);
    detail::append_texts(each, values.emplace_back());
  }
};

/// Puts new values in the places of a tree's own.
struct Restore {
  std::vector<ValueTexts>::const_iterator next;

  void leaf(const Array& /*array*/) {}
  void token(Token token, std::string_view /*text*/ = {}) {
    next += token == Token::choice ? 1 : 0;
  }
  template <class T>
    requires Storable<std::remove_const_t<T>>
  void value(T& each) {
    detail::assign_texts(each, *next++);
  }
};

template <class Tree>
StaticValues static_values(const Tree& tree) {
  StaticValues found;
  detail::walk(tree, found);
  return found;
}

}  // namespace systole::detail
