#include "lift/columns.hpp"

#include <cstring>

#include "systole/elementwise.hpp"

namespace systole::testing {
namespace {

bool is_complex(DType dtype) { return dtype == c64 || dtype == c128; }

/// Calls `f` with a pointer of the right type to one number of the column.
template <class F>
void with_pointer(const Column& column, void* address, const F& f) {
  if (column.is_long_double) return f(static_cast<long double*>(address));
  if (column.dtype == f32 || column.dtype == c64) return f(static_cast<float*>(address));
  f(static_cast<double*>(address));
}

std::uint64_t read_integer(const void* address, DType dtype) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, address, itemsize(dtype));
  const std::size_t spare = 64 - 8 * itemsize(dtype);
  const bool is_signed = dtype == i8 || dtype == i16 || dtype == i32;
  return is_signed ? static_cast<std::int64_t>(bits << spare) >> spare : bits;
}

Array stack_column(const Column& column, const std::vector<Row>& rows, std::size_t first) {
  Shape shape = column.shape;
  shape.insert(shape.begin(), std::ssize(rows));
  std::vector<double> reals;
  std::vector<std::uint64_t> bits;
  for (const Row& row : rows) {
    for (std::size_t i = first; i < first + column.addresses.size(); ++i) {
      reals.push_back(row[i].real);
      bits.push_back(row[i].bits);
    }
  }
  if (!is_floating(column.dtype)) return astype(array(bits, shape), column.dtype);
  if (!is_complex(column.dtype)) return astype(array(reals, shape), column.dtype);
  std::vector<std::complex<double>> pairs;
  for (std::size_t i = 0; i < reals.size(); i += 2) pairs.emplace_back(reals[i], reals[i + 1]);
  return astype(array(pairs, shape), column.dtype);
}

Row numbers_of(const Array& x) {
  Row numbers;
  if (is_complex(x.dtype())) {
    for (const auto z : x.to_vector<std::complex<double>>())
      numbers.insert(numbers.end(), {{.real = z.real()}, {.real = z.imag()}});
  } else if (is_floating(x.dtype())) {
    for (const double real : x.to_vector<double>()) numbers.push_back({.real = real});
  } else {
    for (const auto bits : astype(x, u64).to_vector<std::uint64_t>())
      numbers.push_back({.bits = bits});
  }
  return numbers;
}

}  // namespace

Part Part::member(std::string_view names, int position) const {
  for (int i = 0; i < position; ++i) names.remove_prefix(names.find(',') + 1);
  names.remove_prefix(names.find_first_not_of(' '));
  const std::string name(names.substr(0, names.find(',')));
  return {columns, path.empty() ? name : path + '.' + name, shape};
}

Part Part::element(std::int64_t extent) const {
  Part inner = *this;
  inner.shape.push_back(extent);
  return inner;
}

void Part::number(void* address, DType dtype, bool is_long_double) const {
  columns->try_emplace(path, Column{dtype, shape, {}, is_long_double})
      .first->second.addresses.push_back(address);
}

bool is_floating(DType dtype) { return dtype == f32 || dtype == f64 || is_complex(dtype); }

Row read_row(const std::vector<Columns>& values) {
  Row row;
  for (const Columns& value : values) {
    for (const auto& [path, column] : value) {
      for (void* address : column.addresses) {
        Number& number = row.emplace_back();
        if (is_floating(column.dtype)) {
          with_pointer(column, address, [&](auto* x) { number.real = static_cast<double>(*x); });
        } else {
          number.bits = read_integer(address, column.dtype);
        }
      }
    }
  }
  return row;
}

void write_row(const std::vector<Columns>& values, const Row& row) {
  auto next = row.begin();
  for (const Columns& value : values) {
    for (const auto& [path, column] : value) {
      for (void* address : column.addresses) {
        const Number& number = *next++;
        if (is_floating(column.dtype)) {
          with_pointer(column, address, [&]<class T>(T* x) { *x = static_cast<T>(number.real); });
        } else {
          std::memcpy(address, &number.bits, itemsize(column.dtype));
        }
      }
    }
  }
}

std::vector<const Columns::value_type*> owners(const std::vector<Columns>& values) {
  std::vector<const Columns::value_type*> out;
  for (const Columns& value : values)
    for (const auto& entry : value) out.insert(out.end(), entry.second.addresses.size(), &entry);
  return out;
}

std::vector<Fields> to_device(const std::vector<Columns>& values, const std::vector<Row>& rows) {
  std::vector<Fields> arrays;
  std::size_t first = 0;
  for (const Columns& value : values) {
    Fields& fields = arrays.emplace_back();
    for (const auto& [path, column] : value) {
      fields[path] = stack_column(column, rows, first);
      first += column.addresses.size();
    }
  }
  return arrays;
}

std::vector<Row> to_host(const std::vector<Fields>& arrays, std::size_t count) {
  std::vector<Row> rows(count);
  for (const Fields& fields : arrays) {
    for (const auto& [path, x] : fields) {
      const Row numbers = numbers_of(x);
      const std::size_t width = numbers.size() / count;
      for (std::size_t i = 0; i < numbers.size(); ++i) rows[i / width].push_back(numbers[i]);
    }
  }
  return rows;
}

}  // namespace systole::testing
