// An axis has a label: its letter's code, or for one under `...` its place from the end, from -1.
#include <map>

#include "array/arguments.hpp"
#include "array/elementwise.hpp"
#include "systole/contraction.hpp"

namespace systole {
namespace {

using namespace detail;
using ir::Dims;
using ir::Value;

constexpr std::string_view kDots = "...";

struct Equation {
  Equation(std::string_view subscripts, const Arrays& operands) : text(subscripts) {
    std::erase(text, ' ');
    const std::size_t arrow = text.find("->");
    std::vector<std::string> terms(1);
    for (const char letter : text.substr(0, arrow)) {
      if (letter == ',') {
        terms.emplace_back();
      } else {
        terms.back() += letter;
      }
    }
    if (terms.size() != operands.size())
      fail("einsum: \"{}\" needs {} arrays, got {}", text, terms.size(), operands.size());
    for (std::size_t i = 0; i < terms.size(); ++i) read_operand(terms[i], type_of(operands[i]));
    if (arrow == std::string::npos) {
      for (const auto& [label, count] : uses) {
        if (label < 0 || count == 1) output.push_back(label);
      }
    } else {
      read_output(text.substr(arrow + 2));
    }
  }

  std::string text;
  std::vector<Dims> inputs;
  Dims output;
  std::map<std::int64_t, std::int64_t> extents, uses;

 private:
  Dims labels_of(std::string_view term, std::int64_t under_dots) const {
    Dims labels;
    const std::size_t dots = term.find(kDots);
    for (std::size_t i = 0; i < term.size(); ++i) {
      if (i == dots) {
        for (std::int64_t label = -under_dots; label < 0; ++label) labels.push_back(label);
        i += kDots.size() - 1;
      } else if ((term[i] >= 'a' && term[i] <= 'z') || (term[i] >= 'A' && term[i] <= 'Z')) {
        labels.push_back(term[i]);
      } else {
        fail("einsum: each term of \"{}\" can hold only letters and one \"...\", got \"{}\"", text,
             term);
      }
    }
    return labels;
  }

  void read_operand(std::string_view term, const ir::Type& type) {
    const std::int64_t spare = std::ssize(type.shape) - std::ssize(labels_of(term, 0));
    const Dims& labels = inputs.emplace_back(labels_of(term, spare));
    if (labels.size() != type.rank())
      fail("einsum: \"{}\" in \"{}\" does not match the axes of {}", term, text, type);
    for (std::size_t axis = 0; axis < labels.size(); ++axis) {
      const std::int64_t label = labels[axis];
      const std::int64_t own = type.shape[axis];
      std::int64_t& extent = extents.try_emplace(label, own).first->second;
      const std::int64_t of_twin =
          type.shape[std::find(labels.begin(), labels.end(), label) - labels.begin()];
      if (own != of_twin || (own != 1 && extent != 1 && own != extent)) {
        fail("einsum: in \"{}\", axis {} of {} does not match the extent {} of \"{}\"", text, axis,
             type, extent,
             label < 0 ? std::string(kDots) : std::string(1, static_cast<char>(label)));
      }
      if (own != 1) extent = own;
      ++uses[label];
    }
  }

  void read_output(std::string_view term) {
    output = labels_of(term, uses.empty() ? 0 : -std::min<std::int64_t>(uses.begin()->first, 0));
    for (const std::int64_t label : output) {
      if (!uses.contains(label) || std::count(output.begin(), output.end(), label) > 1) {
        fail(
            "einsum: the result of \"{}\" can name only letters of the operands, each once, got "
            "\"{}\"",
            text, static_cast<char>(label));
      }
    }
  }
};

struct Subscripted {
  Value value;
  Dims labels;

  Dims axes_of(const Dims& wanted) const {
    return ir::map(wanted, [&](std::int64_t label) -> std::int64_t {
      return std::find(labels.begin(), labels.end(), label) - labels.begin();
    });
  }

  Subscripted summed(const Dims& axes) const {
    const DType dtype = value.dtype();
    if (axes.empty()) return *this;
    return {ir::convert(ir::sum(ir::convert(value, accumulator(dtype)), axes), dtype),
            ir::at(labels, ir::other_axes(labels.size(), axes))};
  }
};

Dims among(Dims labels, const Dims& others, bool present = true) {
  std::erase_if(labels, [&](std::int64_t label) { return ir::contains(others, label) != present; });
  return labels;
}

/// Without repeated labels, and without axes that only broadcast.
Subscripted simplified(Subscripted term, const Equation& equation) {
  const Dims firsts = term.axes_of(term.labels);
  const ir::Type counters{i64, term.value.shape()};
  Dims dropped;
  for (std::int64_t axis = 0; axis < std::ssize(firsts); ++axis) {
    if (firsts[axis] != axis) {
      const Value row = ir::iota(*term.value.builder, counters, firsts[axis]);
      const Value on_diagonal = ir::equal(row, ir::iota(*term.value.builder, counters, axis));
      term.value = ir::select(on_diagonal, term.value, ir::full_like(term.value, 0));
    }
    if (firsts[axis] != axis || counters.shape[axis] != equation.extents.at(term.labels[axis]))
      dropped.push_back(axis);
  }
  return term.summed(dropped);
}

/// The labels of the output, and of all terms but two.
Dims needed_beside(const std::vector<Subscripted>& terms, std::size_t i, std::size_t j,
                   Dims output) {
  for (std::size_t k = 0; k < terms.size(); ++k) {
    if (k != i && k != j) output = ir::join(std::move(output), terms[k].labels);
  }
  return output;
}

Subscripted product(const Subscripted& x, const Subscripted& y, const Dims& needed) {
  const Dims shared = among(x.labels, y.labels);
  const Dims batch = among(shared, needed);
  const Dims contracted = among(shared, needed, false);
  return {
      ir::dot(x.value, y.value,
              {x.axes_of(contracted), y.axes_of(contracted), x.axes_of(batch), y.axes_of(batch)}),
      ir::join(batch, among(x.labels, shared, false), among(y.labels, shared, false))};
}

/// An outer product comes last, because it only makes later work larger.
std::pair<std::size_t, std::size_t> best_pair(const std::vector<Subscripted>& terms,
                                              const Equation& equation) {
  const auto size = [&](const Dims& labels) {
    double elements = 1;
    for (const std::int64_t label : labels)
      elements *= static_cast<double>(equation.extents.at(label));
    return elements;
  };
  std::map<std::pair<bool, double>, std::pair<std::size_t, std::size_t>> by_cost;
  for (std::size_t j = 1; j < terms.size(); ++j) {
    for (std::size_t i = 0; i < j; ++i) {
      const Dims& x = terms[i].labels;
      const Dims& y = terms[j].labels;
      const Dims result =
          among(ir::join(x, among(y, x, false)), needed_beside(terms, i, j, equation.output));
      by_cost.try_emplace({among(x, y).empty(), size(result) - size(x) - size(y)}, i, j);
    }
  }
  return by_cost.begin()->second;
}

Value contract(const Equation& equation, const ir::Values& values) {
  std::vector<Subscripted> terms;
  for (const Value value : values)
    terms.push_back(simplified({value, equation.inputs[terms.size()]}, equation));
  for (std::size_t i = 0; i < terms.size(); ++i) {
    terms[i] = terms[i].summed(terms[i].axes_of(
        among(terms[i].labels, needed_beside(terms, i, i, equation.output), false)));
  }
  while (terms.size() > 1) {
    const auto [i, j] = best_pair(terms, equation);
    terms[i] = product(terms[i], terms[j], needed_beside(terms, i, j, equation.output));
    terms.erase(terms.begin() + static_cast<std::ptrdiff_t>(j));
  }
  return ir::transpose(terms[0].value, terms[0].axes_of(equation.output));
}

}  // namespace

Array einsum(std::string_view subscripts, const std::vector<Array>& operands) {
  constexpr std::size_t kMostOperands = 64;
  if (operands.size() > kMostOperands)
    fail("einsum: takes at most {} arrays, got {}", kMostOperands, operands.size());
  const Equation equation(subscripts, operands);
  const DType dtype = common_dtype({operands.begin(), operands.end()});
  return apply("einsum", operands, [&](const ir::Values& v) {
    const ir::Values numbers =
        ir::map(v, [&](Value x) { return ir::convert(x, dtype == boolean ? f32 : dtype); });
    return ir::convert(contract(equation, numbers), dtype);
  });
}

}  // namespace systole
