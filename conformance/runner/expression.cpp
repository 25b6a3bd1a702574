#include "expression.hpp"

namespace conformance {
namespace {

const Builtin& find_builtin(const std::string& name) {
  static const Builtins all = [] {
    Builtins table = array_functions();
    table.merge(layers());
    table.merge(transforms());
    return table;
  }();
  const auto found = all.find(name);
  if (found == all.end()) throw std::invalid_argument("the runner does not know " + name);
  return found->second;
}

double real_number(const json& text) {
  return std::strtod(text.get<std::string>().c_str(), nullptr);
}

Function closure(const json& term, const Scope& scope) {
  return [&term, scope](const Arrays& arguments) {
    Scope inner = scope;
    for (std::size_t i = 0; i < arguments.size(); ++i) inner[term["lambda"].at(i)] = arguments[i];
    return from<Arrays>(evaluate(term["body"], inner));
  };
}

}  // namespace

Value evaluate(const json& term, const Scope& scope) {
  if (term.is_null()) return {};
  if (term.is_boolean()) return term.get<bool>();
  if (term.is_number_unsigned() && term.get<std::uint64_t>() > INT64_MAX)
    return term.get<std::uint64_t>();
  if (term.is_number()) return term.get<std::int64_t>();
  if (term.is_string()) return term.get<std::string>();
  if (term.is_array()) {
    List items;
    for (const json& item : term) items.push_back(evaluate(item, scope));
    return items;
  }
  if (term.contains("imag"))
    return std::complex(real_number(term["real"]), real_number(term["imag"]));
  if (term.contains("real")) return real_number(term["real"]);
  if (term.contains("variable")) return Arrays{scope.at(term["variable"])};
  if (term.contains("lambda")) return closure(term, scope);
  return find_builtin(term.at("call"))(std::any_cast<List>(evaluate(term.at("arguments"), scope)));
}

}  // namespace conformance
