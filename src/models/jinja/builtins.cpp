#include "models/jinja/builtins.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <nlohmann/json.hpp>

#include "systole/error.hpp"

namespace systole::models::jinja {
namespace {

[[noreturn]] void refuse_unknown(std::string_view kind, std::string_view name) {
  refuse(fmt::format("Systole does not implement the {} {:?} as it is used there", kind, name));
}

std::size_t count_of(const Arguments& given) {
  return given.positional.size() + given.named.size();
}
bool is_given(const Value* argument) { return argument != nullptr && !argument->is<None>(); }

std::int64_t arithmetic(std::string_view symbol, std::int64_t a, std::int64_t b) {
  if (std::max(a, b) > INT32_MAX || std::min(a, b) < INT32_MIN) refuse("a number is too large");
  if (symbol == "+") return a + b;
  if (symbol == "-") return a - b;
  if (symbol == "*") return a * b;
  if (b == 0) refuse("it divides by zero");
  const std::int64_t rest = (a % b + b) % b;
  return symbol == "%" ? rest : (a - rest) / b;
}

Text stripped(Text text, const Value* characters, bool left, bool right) {
  const Text& dropped = is_given(characters) ? characters->text() : white_space();
  if (right) text.erase(text.find_last_not_of(dropped) + 1);
  if (left) text.erase(0, text.find_first_not_of(dropped));
  return text;
}

/// At the first `most` separators, or at all if that is negative.
List parts_of(const Text& text, const Text& separator, const Value* most) {
  if (separator.empty()) refuse("it cuts a string at an empty one");
  List parts;
  std::size_t start = 0;
  for (std::int64_t left = most != nullptr ? most->integer() : -1; left != 0; --left) {
    const std::size_t end = text.find(separator, start);
    if (end == Text::npos) break;
    parts.emplace_back(text.substr(start, end - start));
    start = end + separator.size();
  }
  parts.emplace_back(text.substr(start));
  return parts;
}

Text joined(const List& parts, const Text& separator) {
  Text text;
  for (const Value& part : parts) {
    text += (&part == parts.data() ? Text() : separator) + part.printed();
    require_size(text.size());
  }
  return text;
}

/// The first `raised` letters become capitals, and the others small. Unicode's rules depend on the
/// context, and templates change only such words as roles.
Text recased(Text text, std::size_t raised) {
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char32_t c = unmarked(text[i]);
    if (c >= 128) refuse("it changes the case of a text that is not ASCII");
    if (i < raised ? c >= U'a' && c <= U'z' : c >= U'A' && c <= U'Z') text[i] ^= U'a' - U'A';
  }
  return text;
}

Text json_string(const Text& text) {
  Text out = U"\"";
  for (const char32_t character : text) {
    const char32_t c = unmarked(character);
    if (c >= U' ' && c != U'"' && c != U'\\') {
      out += character;
    } else {
      const std::string quoted = nlohmann::json(utf8_of({c})).dump();
      out += text_of(quoted.substr(1, quoted.size() - 2), character & kFromMessage);
    }
  }
  return out + U'"';
}

/// As Python's `json.dumps`. With an `indent`, `margin` is a line break and the spaces after it.
Text json_of(const Value& value, const Text& margin, const Text& indent) {
  const Nesting nesting;
  if (value.is<None>()) return U"null";
  if (value.is<bool>()) return value.is_true() ? U"true" : U"false";
  if (value.is<std::int64_t>()) return value.printed();
  if (value.is<Text>()) return json_string(value.text());
  const bool is_object = value.is<Entries>();
  const Text inner = margin + indent;
  const char32_t* brackets = is_object ? U"{}" : U"[]";
  List parts;
  for (const Value& item : is_object ? value.items() : value.list()) {
    parts.emplace_back(is_object ? json_string(item.text()) + U": " +
                                       json_of(value.item(item), inner, indent)
                                 : json_of(item, inner, indent));
  }
  if (parts.empty()) return brackets;
  return brackets[0] + inner + joined(parts, U',' + (inner.empty() ? U" " : inner)) + margin +
         brackets[1];
}

/// `select`, `reject`, `selectattr` and `rejectattr`.
List selected(std::string_view name, const List& items, const Arguments& given) {
  const std::ptrdiff_t test = name.ends_with("attr") ? 1 : 0;
  List kept;
  for (const Value& item : items) {
    const Value tested = test == 1 ? item.item(given.at(0)) : item;
    const bool passes =
        std::ssize(given.positional) == test
            ? tested.is_true()
            : passes_test(utf8_of(given.at(test).text()), tested,
                          {{given.positional.begin() + test + 1, given.positional.end()}, {}});
    if (passes == name.starts_with("select")) kept.push_back(item);
  }
  return kept;
}

Value apply_plain_filter(std::string_view name, const Value& value) {
  if (name == "string" || name == "safe") return value.printed();
  if (name == "list") return value.items();
  if (name == "length" || name == "count")
    return value.is<Text>() ? std::ssize(value.text()) : std::ssize(value.items());
  if (name == "first" || name == "last")
    return Value(value.items()).item(std::int64_t{name == "first" ? 0 : -1});
  if (name == "reverse") return sliced(value, None(), None(), std::int64_t{-1});
  if (name == "items") return value.is<Undefined>() ? List() : call_method(name, value, {});
  if (name == "upper" || name == "lower" || name == "capitalize")
    return call_method(name, value.printed(), {});
  refuse_unknown("filter", name);
}

Value call_text_method(std::string_view name, const Text& text, const Arguments& given) {
  const std::size_t count = given.named.empty() ? given.positional.size() : SIZE_MAX;
  if ((name == "strip" || name == "lstrip" || name == "rstrip") && count <= 1)
    return stripped(text, given.find(0), name != "rstrip", name != "lstrip");
  if ((name == "startswith" || name == "endswith") && count == 1) {
    const List choices = given.at(0).is<List>() ? given.at(0).list() : given.positional;
    return std::ranges::any_of(choices, [&](const Value& end) {
      return name == "endswith" ? text.ends_with(end.text()) : text.starts_with(end.text());
    });
  }
  if (name == "split" && (count == 1 || count == 2))
    return parts_of(text, given.at(0).text(), given.find(1));
  if (name == "replace" && (count == 2 || count == 3))
    return joined(parts_of(text, given.at(0).text(), given.find(2)), given.at(1).text());
  if (name == "join" && count == 1) return joined(given.at(0).items(), text);
  if (name == "upper" || name == "lower" || name == "capitalize")
    return recased(text, name == "upper" ? text.size() : name == "lower" ? 0 : 1);
  refuse_unknown("method", name);
}

Value range_of(const Arguments& given) {
  const bool has_start = given.positional.size() > 1;
  const std::int64_t stop = given.at(has_start ? 1 : 0).integer();
  const std::int64_t step = given.find(2) != nullptr ? given.at(2).integer() : 1;
  List numbers;
  for (std::int64_t i = has_start ? given.at(0).integer() : 0; step > 0 ? i < stop : i > stop;
       i = arithmetic("+", i, step)) {
    require_size(numbers.size() * sizeof(Value));
    numbers.emplace_back(i);
  }
  return numbers;
}

Value time_now(const Arguments& given) {
  const std::time_t now = std::time(nullptr);
  std::tm local{};
  std::array<char, 256> text{};
  const std::size_t size = std::strftime(
      text.data(), text.size(), utf8_of(given.at(0).text()).c_str(), localtime_r(&now, &local));
  return text_of({text.data(), size});
}

}  // namespace

Value apply_operator(std::string_view symbol, const Value& left, const Value& right) {
  if (symbol == "==" || symbol == "!=") return (left == right) == (symbol == "==");
  if (symbol == "in" || symbol == "not") return right.contains(left) == (symbol == "in");
  if (symbol == "~") return left.printed() + right.printed();
  if (symbol[0] == '<' || symbol[0] == '>') {
    const int order = left.is<Text>() ? left.text().compare(right.text())
                                      : int{left.integer() > right.integer()} -
                                            int{left.integer() < right.integer()};
    return order == 0 ? symbol.size() == 2 : (order < 0) == (symbol[0] == '<');
  }
  if (symbol == "+" && left.is<Text>()) return left.text() + right.text();
  if (symbol == "+" && left.is<List>()) {
    List both = left.list();
    both.insert(both.end(), right.list().begin(), right.list().end());
    return both;
  }
  return arithmetic(symbol, left.integer(), right.integer());
}

Value sliced(const Value& sequence, const Value& start, const Value& stop, const Value& step) {
  const bool is_text = sequence.is<Text>();
  const std::int64_t size = is_text ? std::ssize(sequence.text()) : std::ssize(sequence.list());
  const std::int64_t stride = step.is<None>() ? 1 : step.integer();
  if (stride == 0) refuse("a slice has a step of zero");
  const std::int64_t low = stride > 0 ? 0 : -1, high = size + low;
  const auto bound = [&](const Value& given, std::int64_t otherwise) {
    if (given.is<None>()) return otherwise;
    return std::clamp(given.integer() + (given.integer() < 0 ? size : 0), low, high);
  };
  const std::int64_t end = bound(stop, stride > 0 ? high : low);
  Text text;
  List items;
  for (std::int64_t i = bound(start, stride > 0 ? low : high); stride > 0 ? i < end : i > end;
       i = arithmetic("+", i, stride))
    is_text ? text.push_back(sequence.text()[i]) : items.push_back(sequence.list()[i]);
  return is_text ? Value(text) : Value(items);
}

Value apply_filter(std::string_view name, const Value& value, const Arguments& arguments) {
  const std::size_t count = count_of(arguments);
  if (name == "trim") return stripped(value.printed(), arguments.find(0, "chars"), true, true);
  if (name == "replace") return call_text_method(name, value.printed(), arguments);
  if (name == "join" && count <= 1 && arguments.named.empty())
    return joined(value.items(), count == 0 ? Text() : arguments.at(0).text());
  if (name == "default" || name == "d") {
    const Value* if_false = arguments.find(1, "boolean");
    const bool lacks =
        if_false != nullptr && if_false->is_true() ? !value.is_true() : value.is<Undefined>();
    return !lacks ? value : count == 0 ? Text() : arguments.at(0);
  }
  if (const Value* indent = find_entry(arguments.named, U"indent");
      name == "tojson" && count == (indent != nullptr ? 1 : 0)) {
    if (!is_given(indent)) return json_of(value, {}, {});
    require_size(indent->integer());
    return json_of(value, U"\n", Text(indent->integer(), U' '));
  }
  if (name == "select" || name == "reject" || name == "selectattr" || name == "rejectattr")
    return selected(name, value.items(), arguments);
  if (const Value* key = find_entry(arguments.named, U"attribute");
      name == "map" && count == 1 && key != nullptr) {
    List items = value.items();
    for (Value& item : items) item = item.item(*key);
    return items;
  }
  if (count > 0) refuse_unknown("filter", name);
  return apply_plain_filter(name, value);
}

bool passes_test(std::string_view name, const Value& value, const Arguments& arguments) {
  if (name == "defined" || name == "undefined") return value.is<Undefined>() != (name == "defined");
  if (name == "none") return value.is<None>();
  if (name == "string") return value.is<Text>();
  if (name == "mapping") return value.is<Entries>();
  if (name == "boolean") return value.is<bool>();
  if (name == "integer") return value.is<std::int64_t>();
  if (name == "number") return value.is<std::int64_t>() || value.is<bool>();
  if (name == "true" || name == "false")
    return value.is<bool>() && value.is_true() == (name == "true");
  if (name == "iterable" || name == "sequence")
    return value.is<Text>() || value.is<List>() || value.is<Entries>() || value.is<Undefined>();
  if (name == "even" || name == "odd") return (value.integer() % 2 == 0) == (name == "even");
  if (name == "equalto" || name == "eq" || name == "==") return value == arguments.at(0);
  if (name == "ne" || name == "!=") return value != arguments.at(0);
  if (name == "in") return arguments.at(0).contains(value);
  refuse_unknown("test", name);
}

Value call_method(std::string_view name, const Value& object, const Arguments& arguments) {
  if (object.is<Text>()) return call_text_method(name, object.text(), arguments);
  if (!object.is<Entries>()) refuse_unknown("method", name);
  if (name == "keys") return object.items();
  if (name == "get") {
    const Value found = object.item(arguments.at(0));
    return !found.is<Undefined>() ? found : count_of(arguments) > 1 ? arguments.at(1) : None();
  }
  if (name != "items" && name != "values") refuse_unknown("method", name);
  List all;
  for (const auto& [key, value] : object.entries())
    all.push_back(name == "values" ? value : Value(List{key, value}));
  return all;
}

Entries global_functions() {
  const auto raise = [](const Arguments& given) -> Value {
    throw Error(fmt::format("the chat template refuses these messages: {:?}",
                            utf8_of(given.at(0).printed())));
  };
  return {{U"range", Callable(range_of)},
          {U"namespace", Callable([](const Arguments& given) { return Value(given.named); })},
          {U"raise_exception", Callable(raise)},
          {U"strftime_now", Callable(time_now)}};
}

}  // namespace systole::models::jinja
