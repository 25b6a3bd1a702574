#include "stablehlo/emit.hpp"

#include <cstring>

#include <map>
#include "primitives/ops.hpp"
#include "primitives/primitive.hpp"
#include "primitives/shardy.hpp"

namespace systole::detail::stablehlo {
namespace {

using namespace ir;

std::string spell(const Type& type) {
  std::string out = "tensor<";
  for (const std::int64_t extent : type.shape) out += std::to_string(extent) + 'x';
  if (is_complex(type.dtype)) return out + fmt::format("complex<{}>>", real_of(type.dtype));
  if (is_unsigned(type.dtype)) return out + fmt::format("ui{}>", bit_width(type.dtype));
  return out + fmt::format("{}>", type.dtype == boolean ? "i1" : to_string(type.dtype));
}

template <class T, class F>
std::string comma_separated(const std::vector<T>& items, const F& text) {
  std::string out;
  for (const T& item : items) {
    if (!out.empty()) out += ", ";
    out += text(item);
  }
  return out;
}

std::string spell_all(const Types& types) { return comma_separated(types, spell); }
std::string names(const Symbols& symbols) {
  return comma_separated(symbols, [](const Symbol& symbol) { return symbol.name; });
}
std::string declare(const Symbol& symbol) { return symbol.name + ": " + spell(symbol.type); }

/// Adds an attribute to a parameter or a result.
void annotate(std::string& value, std::string_view attribute) {
  const bool has_some = value.ends_with('}');
  if (has_some) value.pop_back();
  value += fmt::format("{}{}}}", has_some ? ", " : " {", attribute);
}

/// Floats are written as their bits, which is exact and covers NaN and the infinities.
std::string elements(const Literal& literal) {
  const DType dtype = literal.type.dtype;
  if (literal.bytes.empty()) return "";
  if (literal.type.size() > 1 || is_complex(dtype)) {
    std::string out = "\"0x";
    for (const char byte : literal.bytes)
      out += fmt::format("{:02X}", static_cast<std::uint8_t>(byte));
    return out + '"';
  }
  std::uint64_t bits = 0;
  std::memcpy(&bits, literal.bytes.data(), literal.bytes.size());
  if (is_float(dtype)) return fmt::format("0x{:0{}X}", bits, 2 * itemsize(dtype));
  return with_element_type(dtype,
                           [&]<class T>(T) { return fmt::format("{}", static_cast<T>(bits)); });
}

class Writer final : public Emitter {
 public:
  Symbols emit(std::string_view name, const Symbols& operands, const Types& results,
               std::string_view attributes, const std::vector<Block>& blocks) override {
    Symbols symbols = fresh(results);
    indent();
    if (!symbols.empty()) text_ += names(symbols) + " = ";
    text_ += fmt::format("\"{}\"({})", name, names(operands));
    for (std::size_t i = 0; i < blocks.size(); ++i) {
      text_ += i == 0 ? " (" : ", ";
      write_block(blocks[i]);
    }
    if (!blocks.empty()) text_ += ')';
    if (!attributes.empty()) text_ += fmt::format(" {{{}}}", attributes);
    const auto type = [](const Symbol& operand) { return spell(operand.type); };
    text_ += fmt::format(" : ({}) -> ({})\n", comma_separated(operands, type), spell_all(results));
    return symbols;
  }

  Symbols emit(const Graph& graph, const Symbols& arguments) override {
    Symbols table(graph.types.size());
    Graph::write(table, graph.parameters, arguments);
    for (const auto& [operation, operands, results] : graph.instructions) {
      Graph::write(
          table, results,
          primitive(operation.op)
              .lower({operation, Graph::read(table, operands), graph.types_of(results), *this}));
    }
    return Graph::read(table, graph.results);
  }

  Symbol emit(const Literal& literal) override {
    // How MLIR packs an array of i1 depends on its version.
    if (literal.type.dtype == boolean && literal.type.size() > 1) {
      const Symbol bytes = emit(Literal{Type{u8, literal.type.shape}, literal.bytes});
      return emit("stablehlo.convert", {bytes}, {literal.type}, "", {})[0];
    }
    const std::string value =
        fmt::format("value = dense<{}> : {}", elements(literal), spell(literal.type));
    return emit("stablehlo.constant", {}, {literal.type}, value, {})[0];
  }

  Symbol unknown_zero(Unknown source, DType dtype) override {
    if (const auto known = scope_.zeros.find(dtype); known != scope_.zeros.end())
      return known->second;
    const std::optional<Symbol> whole =
        dtype == u32 ? std::nullopt : std::optional(unknown_zero(source, u32));
    const std::string rest = text_.substr(scope_.start);
    text_.resize(scope_.start);
    const std::size_t depth = std::exchange(depth_, scope_.depth);
    const Type type{dtype, {}};
    const Symbol zero = whole ? emit(*make_region({whole->type},
                                                  [&](Builder&, const Values& v) {
                                                    return Values{convert(v[0], dtype)};
                                                  }),
                                     {*whole})[0]
                        : source == Unknown::replica
                            ? emit("stablehlo.replica_id", {}, {type}, "", {})[0]
                            : emit("stablehlo.optimization_barrier",
                                   {emit(Literal{type, encode_real(0, u32)})}, {type}, "", {})[0];
    depth_ = depth;
    scope_.start = text_.size();
    text_ += rest;
    return scope_.zeros[dtype] = zero;
  }

  Symbols call(const Graph& graph, const Symbols& arguments, std::string_view attributes) override {
    const std::string types = spell_all(graph.parameter_types());
    const std::string function = fmt::format("@function{}", next_++);
    std::string caller = std::exchange(text_, "");
    const std::size_t depth = std::exchange(depth_, 2);
    const Symbols parameters = fresh(graph.parameter_types());
    Scope outer = std::exchange(scope_, {.zeros = {{u32, parameters.at(0)}}});
    for (std::size_t i = 0; i < parameters.size(); ++i) {
      text_ += fmt::format("    {} = stablehlo.get_tuple_element %all[{}] : (tuple<{}>) -> {}\n",
                           parameters[i].name, i, types, spell(parameters[i].type));
    }
    scope_.start = text_.size();
    finish_function(fmt::format("private {}(%all: tuple<{}>) -> ({})", function, types,
                                spell_all(graph.result_types())),
                    graph, parameters);
    text_ = std::move(caller);
    depth_ = depth;
    scope_ = std::move(outer);

    const std::string tuple = fmt::format("%{}", next_++);
    const Symbols results = fresh(graph.result_types());
    indent();
    text_ += fmt::format("{} = stablehlo.tuple {} : tuple<{}>\n", tuple, names(arguments), types);
    indent();
    text_ += fmt::format("{} = func.call {}({}) {{{}}} : (tuple<{}>) -> ({})\n", names(results),
                         function, tuple, attributes, types, spell_all(graph.result_types()));
    return results;
  }

  std::string write_module(const Graph& graph, const std::vector<Alias>& aliases,
                           const Partitioning* partitioning) && {
    const Symbols parameters = fresh(graph.parameter_types());
    auto inputs = map(parameters, declare);
    auto outputs = map(graph.result_types(), spell);
    for (const Alias& alias : aliases)
      annotate(inputs[alias.parameter], fmt::format("tf.aliasing_output = {} : i32", alias.result));
    std::string head = "module @systole {\n";
    if (partitioning != nullptr) {
      const auto& [mesh, of_parameters, of_results] = *partitioning;
      const auto place = [](std::string& value, const std::optional<Split>& split) {
        if (split) annotate(value, "sdy.sharding = #sdy.sharding" + shardy::sharding(*split));
      };
      for (std::size_t i = 0; i < inputs.size(); ++i) place(inputs[i], of_parameters[i]);
      for (std::size_t i = 0; i < outputs.size(); ++i) place(outputs[i], of_results[i]);
      head = fmt::format(
          "module @systole attributes {{mhlo.num_partitions = {} : i32, mhlo.num_replicas = 1 : "
          "i32}} {{\n  {}\n",
          mesh.size(), shardy::declaration(mesh));
    }
    finish_function(
        fmt::format("public @main({}) -> ({})", fmt::join(inputs, ", "), fmt::join(outputs, ", ")),
        graph, parameters);
    return head + std::move(functions_) + "}\n";
  }

 private:
  void finish_function(std::string_view head, const Graph& graph, const Symbols& parameters) {
    emit("func.return", emit(graph, parameters), {}, "", {});
    functions_ += fmt::format("  func.func {} {{\n{}  }}\n", head, text_);
  }

  Symbols fresh(const Types& types) {
    return map(types, [&](const Type& type) { return Symbol{fmt::format("%{}", next_++), type}; });
  }

  void indent() { text_.append(2 * depth_, ' '); }

  void write_block(const Block& block) {
    const Symbols arguments = fresh(drop(block.graph->parameter_types(), block.bound.size()));
    text_ += "{\n";
    if (!arguments.empty()) {
      indent();
      text_ += fmt::format("^bb0({}):\n", comma_separated(arguments, declare));
    }
    ++depth_;
    std::optional<Scope> outer;
    if (block.is_isolated) outer = std::exchange(scope_, {text_.size(), depth_});
    emit(block.terminator, emit(*block.graph, join(block.bound, arguments)), {}, "", {});
    if (outer) scope_ = *std::move(outer);
    --depth_;
    indent();
    text_ += '}';
  }

  /// Those that are finished, and the one that is being written.
  std::string functions_, text_;
  std::size_t next_ = 0;
  std::size_t depth_ = 2;
  /// The function or isolated block that is being written: where its next zero goes, and how deep.
  struct Scope {
    std::size_t start = 0, depth = 2;
    std::map<DType, Symbol> zeros = {};
  } scope_;
};

}  // namespace

std::string emit(const Graph& graph, const std::vector<Alias>& aliases,
                 const Partitioning* partitioning) {
  verify(graph);
  return Writer().write_module(graph, aliases, partitioning);
}

}  // namespace systole::detail::stablehlo
