#include "models/jinja/value.hpp"

#include <fmt/format.h>
#include <utf8.h>

#include <algorithm>
#include <array>

#include "systole/error.hpp"

namespace systole::models::jinja {
namespace {

thread_local int nesting_depth = 0;

const char* kind_of(const Value& value) {
  constexpr std::array kKinds{"an undefined value", "none",   "a boolean", "an integer",
                              "a string",           "a list", "a mapping", "a function"};
  return kKinds.at(value.held.index());
}

template <class T>
T& shared_part(const Value& value, const char* wanted) {
  if (!value.is<T>()) refuse(fmt::format("it needs {}, and has {}", wanted, kind_of(value)));
  return *std::get<std::shared_ptr<T>>(value.held);
}

bool is_number(const Value& value) { return value.is<bool>() || value.is<std::int64_t>(); }

}  // namespace

int IgnoringMarks::compare(const char32_t* a, const char32_t* b, std::size_t size) {
  const auto [x, y] = std::mismatch(a, a + size, b, eq);
  return x == a + size ? 0 : lt(*x, *y) ? -1 : 1;
}

const char32_t* IgnoringMarks::find(const char32_t* text, std::size_t size,
                                    const char32_t& wanted) {
  const char32_t* found = std::find_if(text, text + size, std::bind_front(eq, wanted));
  return found == text + size ? nullptr : found;
}

Text text_of(std::string_view utf8, char32_t mark) {
  Text text;
  for (const char32_t character : utf8::utf8to32(utf8)) text += character | mark;
  return text;
}

std::string utf8_of(const Text& text) {
  std::string utf8;
  for (const char32_t character : text) utf8::append(unmarked(character), utf8);
  return utf8;
}

const Text& white_space() {
  static const Text all =
      U" \t\n\v\f\r\x1c\x1d\x1e\x1f\x85\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007"
      U"\u2008\u2009\u200a\u2028\u2029\u202f\u205f\u3000";
  return all;
}

const Value* Arguments::find(std::size_t position, std::string_view name) const {
  return position < positional.size() ? &positional[position] : find_entry(named, text_of(name));
}

const Value& Arguments::at(std::size_t position) const {
  if (position >= positional.size()) refuse("a call lacks an argument");
  return positional[position];
}

Value::Value(Text text) {
  require_size(text.size());
  held = std::make_shared<Text>(std::move(text));
}
Value::Value(List items) {
  require_size(items.size() * sizeof(Value));
  held = std::make_shared<List>(std::move(items));
}
Value::Value(Entries entries) : held(std::make_shared<Entries>(std::move(entries))) {}
Value::Value(Callable function) : held(std::make_shared<Callable>(std::move(function))) {}

std::int64_t Value::integer() const {
  if (!is_number(*this)) refuse(fmt::format("it needs an integer, and has {}", kind_of(*this)));
  return is<bool>() ? std::int64_t{std::get<bool>(held)} : std::get<std::int64_t>(held);
}
const Text& Value::text() const { return shared_part<Text>(*this, "a string"); }
const List& Value::list() const { return shared_part<List>(*this, "a list"); }
Entries& Value::entries() const { return shared_part<Entries>(*this, "a mapping"); }
const Callable& Value::callable() const { return shared_part<Callable>(*this, "a function"); }

bool Value::is_true() const {
  if (is_number(*this)) return integer() != 0;
  if (is<Text>()) return !text().empty();
  if (is<List>()) return !list().empty();
  return is<Entries>() ? !entries().empty() : is<Callable>();
}

List Value::items() const {
  List all;
  if (is<Text>()) {
    for (const char32_t character : text()) all.emplace_back(Text(1, character));
  } else if (is<Entries>()) {
    for (const auto& entry : entries()) all.emplace_back(entry.first);
  } else if (!is<Undefined>()) {
    return list();
  }
  return all;
}

Value Value::item(const Value& key) const {
  if (is<Undefined>()) refuse("it reads from an undefined value");
  if (is<Entries>() && key.is<Text>()) {
    const Value* found = find_entry(entries(), key.text());
    return found != nullptr ? *found : Value();
  }
  if (!is_number(key) || !(is<Text>() || is<List>())) return {};
  const std::int64_t size = is<Text>() ? std::ssize(text()) : std::ssize(list());
  const std::int64_t index = key.integer() + (key.integer() < 0 ? size : 0);
  if (index < 0 || index >= size) return {};
  return is<Text>() ? Value(Text(1, text()[index])) : list()[index];
}

bool Value::contains(const Value& part) const {
  if (is<Text>()) return text().find(part.text()) != Text::npos;
  return std::ranges::count(items(), part) > 0;
}

Text Value::printed() const {
  if (is<Undefined>()) return {};
  if (is<None>()) return U"None";
  if (is<bool>()) return is_true() ? U"True" : U"False";
  return is<std::int64_t>() ? text_of(std::to_string(integer())) : text();
}

bool Value::operator==(const Value& other) const {
  const Nesting nesting;
  if (is_number(*this) && is_number(other)) return integer() == other.integer();
  if (held.index() != other.held.index()) return false;
  if (is<Text>()) return text() == other.text();
  if (is<List>()) return list() == other.list();
  if (is<Entries>()) return std::ranges::is_permutation(entries(), other.entries());
  return !is<Callable>() || &callable() == &other.callable();
}

const Value* find_entry(const Entries& entries, const Text& key) {
  const auto found = std::ranges::find(entries, key, &Entries::value_type::first);
  return found == entries.end() ? nullptr : &found->second;
}

void set_entry(Entries& entries, const Text& key, Value value) {
  const auto found = std::ranges::find(entries, key, &Entries::value_type::first);
  (found == entries.end() ? entries.emplace_back(key, Value()) : *found).second = std::move(value);
}

void refuse(std::string_view cause) {
  throw Error(fmt::format("the chat template cannot be used: {}", cause));
}

void require_size(std::size_t size) {
  if (size > std::size_t{1} << 26) refuse("it makes too long a value");
}

Nesting::Nesting() {
  constexpr int kDeepest = 200;
  if (nesting_depth == kDeepest) refuse("it nests too deeply");
  ++nesting_depth;
}
Nesting::~Nesting() { --nesting_depth; }

}  // namespace systole::models::jinja
