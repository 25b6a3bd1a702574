// Recursive descent, from the operators that bind least to those that bind most.
#include "models/jinja/expression.hpp"

#include <algorithm>
#include <charconv>

#include "models/jinja/builtins.hpp"

namespace systole::models::jinja {
namespace {

using ArgumentList = std::function<Arguments(Scope&)>;

Expression constant(const Value& value) {
  return [value](Scope&) { return value; };
}

Expression negated(Expression operand) {
  return
      [operand = std::move(operand)](Scope& scope) -> Value { return !operand(scope).is_true(); };
}

class ExpressionParser {
 public:
  explicit ExpressionParser(Lexemes& lexemes) : in_(lexemes) {}

  Expression conditional() {
    const Nesting nesting;
    Expression chosen = logical(U"or");
    if (!in_.accept(U"if")) return chosen;
    Expression test = logical(U"or");
    Expression other = in_.accept(U"else") ? conditional() : constant({});
    return [test = std::move(test), chosen = std::move(chosen), other = std::move(other)](
               Scope& scope) { return (test(scope).is_true() ? chosen : other)(scope); };
  }

  Expression logical(const char32_t* word) {
    const bool is_or = word[0] == U'o';
    std::vector<Expression> operands;
    do {
      operands.push_back(is_or ? logical(U"and") : negation());
    } while (in_.accept(word));
    if (operands.size() == 1) return std::move(operands[0]);
    return [is_or, operands = std::move(operands)](Scope& scope) {
      Value value;
      for (const Expression& operand : operands) {
        value = operand(scope);
        if (value.is_true() == is_or) break;
      }
      return value;
    };
  }

 private:
  /// What follows an operand, and changes it.
  using Suffix = std::function<Value(const Value&, Scope&)>;

  static Expression chained(Expression first, std::vector<Suffix> suffixes) {
    if (suffixes.empty()) return first;
    return [first = std::move(first), suffixes = std::move(suffixes)](Scope& scope) {
      const Nesting nesting;
      Value value = first(scope);
      for (const Suffix& suffix : suffixes) value = suffix(value, scope);
      return value;
    };
  }

  Expression negation() {
    if (!in_.accept(U"not")) return binary(0);
    const Nesting nesting;
    return negated(negation());
  }

  Expression binary(std::size_t level) {
    static const std::vector<std::vector<const char32_t*>> kLevels{
        {U"==", U"!=", U"<", U"<=", U">", U">=", U"in", U"not"},
        {U"+", U"-"},
        {U"~"},
        {U"*", U"//", U"%"}};
    if (level == kLevels.size()) return filtered(signed_operand());
    Expression first = binary(level + 1);
    std::vector<Suffix> rest;
    while (std::ranges::any_of(kLevels[level], [&](auto* word) { return in_.sees(word); })) {
      // Python would take `a < b < c` as two comparisons.
      if (level == 0 && !rest.empty()) in_.unexpected();
      const std::string symbol = utf8_of(in_.take().text);
      if (symbol == "not") in_.expect(U"in");
      rest.emplace_back([symbol, right = binary(level + 1)](const Value& left, Scope& scope) {
        return apply_operator(symbol, left, right(scope));
      });
    }
    return chained(std::move(first), std::move(rest));
  }

  Expression signed_operand() {
    if (!in_.accept(U"-")) return with_accesses(primary());
    return [operand = with_accesses(primary())](Scope& scope) {
      return apply_operator("-", std::int64_t{0}, operand(scope));
    };
  }

  Expression filtered(Expression operand) {
    std::vector<Suffix> suffixes;
    while (in_.sees(U"|") || in_.sees(U"is")) {
      const bool is_test = in_.take().text == U"is", is_negated = is_test && in_.accept(U"not");
      const std::string name = utf8_of(in_.name());
      suffixes.emplace_back(
          [=, given = is_test ? test_arguments() : arguments()](const Value& value, Scope& scope) {
            return is_test ? Value(passes_test(name, value, given(scope)) != is_negated)
                           : apply_filter(name, value, given(scope));
          });
    }
    return chained(std::move(operand), std::move(suffixes));
  }

  /// One may stand without brackets, as in `x is equalto 1`.
  ArgumentList test_arguments() {
    const Lexeme::Kind kind = in_.peek().kind;
    if (kind == Lexeme::Kind::symbol || kind == Lexeme::Kind::end || in_.sees(U"else") ||
        in_.sees(U"or") || in_.sees(U"and") || in_.sees(U"if"))
      return arguments();
    return [one = with_accesses(primary())](Scope& scope) { return Arguments{{one(scope)}, {}}; };
  }

  /// Those in brackets, if any follow.
  ArgumentList arguments() {
    std::vector<std::pair<Text, Expression>> all;
    if (in_.accept(U"(")) {
      until(U")", [&] {
        const Text name = in_.sees(U"=", 1) ? in_.name() : Text();
        if (!name.empty()) in_.take();
        all.emplace_back(name, conditional());
      });
    }
    return [all = std::move(all)](Scope& scope) {
      Arguments values;
      for (const auto& [name, expression] : all) {
        name.empty() ? values.positional.push_back(expression(scope))
                     : set_entry(values.named, name, expression(scope));
      }
      return values;
    };
  }

  /// Items with commas between them.
  void until(const char32_t* closing, const std::function<void()>& read_item) {
    while (!in_.accept(closing)) {
      read_item();
      if (!in_.sees(closing)) in_.expect(U",");
    }
  }

  Expression with_accesses(Expression operand) {
    std::vector<Suffix> suffixes;
    while (true) {
      if (in_.accept(U".")) {
        suffixes.push_back(member());
      } else if (in_.accept(U"[")) {
        suffixes.push_back(subscript());
      } else if (in_.sees(U"(")) {
        suffixes.emplace_back([given = arguments()](const Value& function, Scope& scope) {
          return function.callable()(given(scope));
        });
      } else {
        return chained(std::move(operand), std::move(suffixes));
      }
    }
  }

  Suffix member() {
    const Text name = in_.name();
    if (!in_.sees(U"(")) return [key = Value(name)](const Value& x, Scope&) { return x.item(key); };
    return [method = utf8_of(name), given = arguments()](const Value& x, Scope& scope) {
      return call_method(method, x, given(scope));
    };
  }

  Suffix subscript() {
    std::vector<Expression> parts;
    do {
      parts.push_back(in_.sees(U":") || in_.sees(U"]") ? constant(None()) : conditional());
    } while (parts.size() < 3 && in_.accept(U":"));
    in_.expect(U"]");
    if (parts.size() > 1) parts.resize(3, constant(None()));
    return [parts = std::move(parts)](const Value& x, Scope& scope) {
      if (parts.size() == 1) return x.item(parts[0](scope));
      return sliced(x, parts[0](scope), parts[1](scope), parts[2](scope));
    };
  }

  Expression primary() {
    if (in_.accept(U"[")) return list({}, U"]");
    if (in_.accept(U"{")) return mapping();
    if (in_.accept(U"(")) {
      Expression inner = conditional();
      if (in_.accept(U",")) return list({std::move(inner)}, U")");
      in_.expect(U")");
      return inner;
    }
    if (in_.peek().kind == Lexeme::Kind::integer) return integer();
    if (in_.peek().kind == Lexeme::Kind::string) {
      Text text;
      while (in_.peek().kind == Lexeme::Kind::string) text += in_.take().text;
      return constant(text);
    }
    const Text name = in_.name();
    if (name == U"true" || name == U"True") return constant(true);
    if (name == U"false" || name == U"False") return constant(false);
    if (name == U"none" || name == U"None") return constant(None());
    return [name](Scope& scope) { return scope.look_up(name); };
  }

  Expression integer() {
    const std::string digits = utf8_of(in_.peek().text);
    std::int64_t number = 0;
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
    if (error != std::errc{} || *end != 0) in_.unexpected();
    in_.take();
    return constant(number);
  }

  Expression list(std::vector<Expression> items, const char32_t* closing) {
    until(closing, [&] { items.push_back(conditional()); });
    return [items = std::move(items)](Scope& scope) -> Value {
      List values;
      for (const Expression& item : items) values.push_back(item(scope));
      return values;
    };
  }

  Expression mapping() {
    std::vector<std::pair<Expression, Expression>> pairs;
    until(U"}", [&] {
      Expression key = conditional();
      in_.expect(U":");
      pairs.emplace_back(std::move(key), conditional());
    });
    return [pairs = std::move(pairs)](Scope& scope) -> Value {
      Entries entries;
      for (const auto& [key, value] : pairs) set_entry(entries, key(scope).text(), value(scope));
      return entries;
    };
  }

  Lexemes& in_;
};

}  // namespace

Value Scope::look_up(const Text& name) const {
  if (const Value* found = find_entry(variables, name)) return *found;
  return outer != nullptr ? outer->look_up(name) : Value();
}

Scope& Scope::outermost() { return outer != nullptr ? outer->outermost() : *this; }

void Scope::count_step() {
  constexpr std::int64_t kMostSteps = 1'000'000;
  if (++outermost().steps > kMostSteps) refuse("it takes too many steps");
}

Expression parse_expression(Lexemes& lexemes, bool conditional) {
  ExpressionParser parser(lexemes);
  return conditional ? parser.conditional() : parser.logical(U"or");
}

}  // namespace systole::models::jinja
