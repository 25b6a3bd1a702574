#include "models/jinja/template.hpp"

#include <algorithm>

#include "models/jinja/builtins.hpp"
#include "models/jinja/expression.hpp"

namespace systole::models::jinja {
namespace {

/// What follows a statement: the next one, the loop's next turn, or what is after the loop.
enum class Flow : std::uint8_t { onward, next_turn, leave };
using Renderer = std::function<Flow(Scope&, Text& out)>;

void bind_names(const std::vector<Text>& names, const Value& value, Scope& scope) {
  const List values = names.size() == 1 ? List{value} : value.items();
  if (values.size() != names.size()) refuse("it unpacks a list of another length");
  for (std::size_t i = 0; i < names.size(); ++i) set_entry(scope.variables, names[i], values[i]);
}

Entries loop_variable(const List& items, std::int64_t index) {
  const std::int64_t size = std::ssize(items);
  return {{U"index0", index},
          {U"index", index + 1},
          {U"first", index == 0},
          {U"last", index + 1 == size},
          {U"length", size},
          {U"revindex0", size - index - 1},
          {U"revindex", size - index},
          {U"previtem", index > 0 ? items[index - 1] : Value()},
          {U"nextitem", index + 1 < size ? items[index + 1] : Value()}};
}

class StatementParser {
 public:
  explicit StatementParser(std::string_view source) : in_(source) {}

  /// Up to a tag that begins with one of `ends`, whose name is then the next lexeme.
  Renderer block(std::initializer_list<const char32_t*> ends) {
    const Nesting nesting;
    const auto is_end = [&](const char32_t* word) { return in_.sees(U"{%") && in_.sees(word, 1); };
    std::vector<Renderer> all;
    while (ends.size() == 0 ? in_.peek().kind != Lexeme::Kind::end
                            : std::ranges::none_of(ends, is_end))
      all.push_back(statement());
    in_.accept(U"{%");
    return [all = std::move(all)](Scope& scope, Text& out) {
      const Nesting running;
      for (const Renderer& each : all) {
        if (const Flow flow = each(scope, out); flow != Flow::onward) return flow;
        require_size(out.size());
      }
      return Flow::onward;
    };
  }

 private:
  static Renderer printing(Expression expression) {
    return [expression = std::move(expression)](Scope& scope, Text& out) {
      out += expression(scope).printed();
      return Flow::onward;
    };
  }

  /// From the end of a tag to the end of the one that closes it.
  Renderer body(const char32_t* end) {
    in_.expect(U"%}");
    Renderer inner = block({end});
    in_.take();
    in_.expect(U"%}");
    return inner;
  }

  Renderer statement() {
    if (in_.peek().kind == Lexeme::Kind::text)
      return printing([text = Value(in_.take().text)](Scope&) { return text; });
    if (in_.accept(U"{{")) {
      Renderer print = printing(parse_expression(in_));
      in_.expect(U"}}");
      return print;
    }
    in_.expect(U"{%");
    if (in_.accept(U"if")) return choice();
    if (in_.accept(U"for")) return loop();
    if (in_.accept(U"set")) return assignment();
    if (in_.accept(U"macro")) return macro();
    // It only marks the assistant's words, for training.
    if (in_.accept(U"generation")) return body(U"endgeneration");
    const Flow flow = in_.accept(U"break") ? Flow::leave : Flow::next_turn;
    if (flow != Flow::leave) in_.expect(U"continue");
    in_.expect(U"%}");
    return [flow](Scope&, Text&) { return flow; };
  }

  Renderer choice() {
    std::vector<std::pair<Expression, Renderer>> branches;
    do {
      Expression test = parse_expression(in_);
      in_.expect(U"%}");
      branches.emplace_back(std::move(test), block({U"elif", U"else", U"endif"}));
    } while (in_.accept(U"elif"));
    return [branches = std::move(branches), last = ending(U"endif")](Scope& scope, Text& out) {
      for (const auto& [test, branch] : branches) {
        if (test(scope).is_true()) return branch(scope, out);
      }
      return last(scope, out);
    };
  }

  /// Any `else` part, and the closing tag.
  Renderer ending(const char32_t* end) {
    if (in_.accept(U"else")) return body(end);
    in_.expect(end);
    in_.expect(U"%}");
    return [](Scope&, Text&) { return Flow::onward; };
  }

  std::vector<Text> names() {
    std::vector<Text> all{in_.name()};
    while (in_.accept(U",")) all.push_back(in_.name());
    return all;
  }

  Renderer loop() {
    const std::vector<Text> targets = names();
    in_.expect(U"in");
    const Expression list = parse_expression(in_, /*conditional=*/false);
    const Expression test = in_.accept(U"if") ? parse_expression(in_) : Expression();
    in_.expect(U"%}");
    Renderer turn = block({U"else", U"endfor"});
    return [=, turn = std::move(turn), if_empty = ending(U"endfor")](Scope& scope, Text& out) {
      const auto scope_for = [&](const Value& item) {
        scope.count_step();
        Scope inner{&scope};
        bind_names(targets, item, inner);
        return inner;
      };
      List items = list(scope).items();
      if (test) {
        std::erase_if(items, [&](const Value& item) {
          Scope inner = scope_for(item);
          return !test(inner).is_true();
        });
      }
      for (std::int64_t i = 0; i < std::ssize(items); ++i) {
        Scope inner = scope_for(items[i]);
        set_entry(inner.variables, U"loop", loop_variable(items, i));
        if (turn(inner, out) == Flow::leave) break;
      }
      Scope inner{&scope};
      return items.empty() ? if_empty(inner, out) : Flow::onward;
    };
  }

  Renderer assignment() {
    const std::vector<Text> targets = names();
    const Text field = in_.accept(U".") ? in_.name() : Text();
    Expression value;
    if (in_.accept(U"=")) {
      value = parse_expression(in_);
      in_.expect(U"%}");
    } else {
      value = [inner = body(U"endset")](Scope& scope) { return rendered(inner, {&scope}); };
    }
    return [targets, field, value = std::move(value)](Scope& scope, Text&) {
      field.empty() ? bind_names(targets, value(scope), scope)
                    : set_entry(scope.look_up(targets[0]).entries(), field, value(scope));
      return Flow::onward;
    };
  }

  Renderer macro() {
    const Text name = in_.name();
    std::vector<std::pair<Text, Expression>> parameters;
    for (in_.expect(U"("); !in_.accept(U")"); in_.accept(U",")) {
      const Text parameter = in_.name();
      parameters.emplace_back(parameter, in_.accept(U"=") ? parse_expression(in_) : Expression());
    }
    return [name, parameters, inner = body(U"endmacro")](Scope& scope, Text&) {
      // A call could outlive an inner scope.
      if (scope.outer != nullptr) refuse("it defines a macro inside a loop or another macro");
      const auto call = [&](const Arguments& given) {
        scope.count_step();
        Scope own{&scope};
        for (const auto& [parameter, otherwise] : parameters) {
          const Value* value = given.find(own.variables.size(), utf8_of(parameter));
          own.variables.emplace_back(parameter, value != nullptr ? *value
                                                : otherwise      ? otherwise(own)
                                                                 : Value());
        }
        return rendered(inner, own);
      };
      set_entry(scope.variables, name, Callable(call));
      return Flow::onward;
    };
  }

  static Value rendered(const Renderer& statement, Scope scope) {
    Text out;
    statement(scope, out);
    return out;
  }

  Lexemes in_;
};

}  // namespace

Template parse_template(std::string_view source) {
  return [whole = StatementParser(source).block({})](const Entries& variables) {
    Scope scope{nullptr, global_functions()};
    for (const auto& [name, value] : variables) set_entry(scope.variables, name, value);
    Text out;
    whole(scope, out);
    return out;
  };
}

}  // namespace systole::models::jinja
