// The values of a template, which behave as Python's do.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <variant>
#include <vector>

namespace systole::models::jinja {

/// Set in each character that comes from a message, and so cannot be part of a special token.
constexpr char32_t kFromMessage = char32_t{1} << 30;

constexpr char32_t unmarked(char32_t character) { return character & ~kFromMessage; }

/// With these, every comparison and search of a string ignores the marks.
struct IgnoringMarks : std::char_traits<char32_t> {
  static constexpr bool eq(char32_t a, char32_t b) { return unmarked(a) == unmarked(b); }
  static constexpr bool lt(char32_t a, char32_t b) { return unmarked(a) < unmarked(b); }
  static int compare(const char32_t* a, const char32_t* b, std::size_t size);
  static const char32_t* find(const char32_t* text, std::size_t size, const char32_t& wanted);
};
using Text = std::basic_string<char32_t, IgnoringMarks>;

Text text_of(std::string_view utf8, char32_t mark = 0);
std::string utf8_of(const Text& text);

/// Those of Python's `str.strip`.
const Text& white_space();

struct Value;
using List = std::vector<Value>;
/// In the order of insertion.
using Entries = std::vector<std::pair<Text, Value>>;

struct Arguments {
  List positional;
  Entries named;

  /// Null if it was not given.
  const Value* find(std::size_t position, std::string_view name = {}) const;
  const Value& at(std::size_t position) const;
};
using Callable = std::function<Value(const Arguments&)>;

struct Undefined {};
struct None {};

struct Value {
  Value() = default;
  Value(None none) : held(none) {}
  Value(std::same_as<bool> auto flag) : held(flag) {}
  Value(std::int64_t number) : held(number) {}
  Value(Text text);
  Value(List items);
  Value(Entries entries);
  Value(Callable function);

  template <class T>
  bool is() const {
    if constexpr (std::is_trivial_v<T>) {
      return std::holds_alternative<T>(held);
    } else {
      return std::holds_alternative<std::shared_ptr<T>>(held);
    }
  }

  // These throw if it is of another kind.
  std::int64_t integer() const;
  const Text& text() const;
  const List& list() const;
  Entries& entries() const;
  const Callable& callable() const;

  bool is_true() const;
  /// What a loop goes through.
  List items() const;
  /// Undefined if there is no such item.
  Value item(const Value& key) const;
  bool contains(const Value& part) const;
  /// As `{{ }}` writes it.
  Text printed() const;
  bool operator==(const Value& other) const;

  /// Copies share what they hold, so a change to a namespace shows in all.
  std::variant<Undefined, None, bool, std::int64_t, std::shared_ptr<Text>, std::shared_ptr<List>,
               std::shared_ptr<Entries>, std::shared_ptr<Callable>>
      held;
};

const Value* find_entry(const Entries& entries, const Text& key);
void set_entry(Entries& entries, const Text& key, Value value);

/// Throws that the template cannot be used, for this reason.
[[noreturn]] void refuse(std::string_view cause);

/// A template comes from a stranger's repository, so it must not exhaust the memory or the stack.
void require_size(std::size_t size);
class Nesting {
 public:
  Nesting();
  Nesting(const Nesting&) = delete;
  Nesting& operator=(const Nesting&) = delete;
  ~Nesting();
};

}  // namespace systole::models::jinja
