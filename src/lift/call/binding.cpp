#include "lift/call/binding.hpp"

#include <charconv>
#include <set>

#include "ir/fail.hpp"
#include "lift/program/buffers.hpp"

namespace systole::detail::lift {
namespace {

std::int64_t product_of(const Shape& shape) { return ir::Type{f32, shape}.size(); }

std::string quoted(const std::string& path) {
  return path.empty() ? "it" : fmt::format("`{}`", path);
}

/// Many small arrays of one size, such as the matrices of a skeleton's bones, become the rows of
/// one block. A loop over them then has affine addresses, and need not be unrolled.
void pool_alike_blocks(Binding& binding) {
  constexpr std::int64_t kFewestRows = 8, kMostRowBytes = 2048;
  std::vector<bool> has_leaf(binding.blocks.size());
  for (const Binding::Leaf& leaf : binding.leaves) has_leaf[leaf.block] = true;
  std::map<std::pair<const Argument*, std::int64_t>, std::vector<std::size_t>> alike;
  for (std::size_t i = 1; i < binding.blocks.size(); ++i) {
    const auto& [element, count, rows] = binding.blocks[i];
    if (has_leaf[i] && rows == 0 && element->buffers.empty() && count > 0 &&
        count * element->size <= kMostRowBytes)
      alike[{element, count}].push_back(i);
  }
  // Where each block that moves now starts.
  std::map<std::size_t, std::pair<std::size_t, std::int64_t>> moved;
  for (const auto& [type, members] : alike) {
    const auto [element, count] = type;
    const std::int64_t rows = std::ssize(members);
    if (rows < kFewestRows) continue;
    for (std::int64_t row = 0; row < rows; ++row) {
      moved[members[row]] = {members[0], row * count * element->size};
      binding.blocks[members[row]].count = 0;
    }
    binding.blocks[members[0]] = {element, rows * count, rows};
  }
  const auto follow = [&](std::size_t& block, std::int64_t& offset) {
    const auto found = moved.find(block);
    if (found == moved.end()) return;
    block = found->second.first;
    offset += found->second.second;
  };
  for (Binding::Leaf& leaf : binding.leaves) follow(leaf.block, leaf.field.offset);
  for (Binding::Known& known : binding.known) {
    follow(known.block, known.offset);
    if (known.target) follow(*known.target, known.value);
  }
}

class Binder {
 public:
  Binder(const Program& program, const std::map<std::string, Shape>& given) : program_(program) {
    for (const auto& [path, shape] : given) {
      const std::size_t sign = path.find('=');
      if (sign == std::string::npos) {
        arrays_.emplace(path, shape);
      } else {
        binding_.constants.emplace(path.substr(0, sign), path.substr(sign + 1));
      }
      if (!unused_.insert(path.substr(0, sign)).second)
        fail("has {} twice", quoted(path.substr(0, sign)));
    }
  }

  Binding run(const Argument& argument) {
    binding_.blocks.push_back({&argument, 1});
    value(argument, {0, 0}, "");
    if (!unused_.empty() && unused_.begin()->empty())
      fail("needs an array for each of its members, got one array");
    if (!unused_.empty()) fail("has no member `{}`", *unused_.begin());
    if (!argument.writable) pool_alike_blocks(binding_);
    return std::move(binding_);
  }

 private:
  struct Spot {
    std::size_t block;
    std::int64_t offset;
  };

  bool has_any_under(const std::string& path) const {
    const auto next = unused_.lower_bound(path);
    return next != unused_.end() && (*next == path || next->starts_with(path + '.'));
  }

  const Shape& shape_at(const std::string& path) const {
    const auto found = arrays_.find(path);
    if (found == arrays_.end()) fail("needs an array for {}", quoted(path));
    return found->second;
  }

  void add_leaf(Spot at, Field field, const std::string& path) {
    if (shape_at(path) != field.shape) {
      fail("needs {} for {}, got the shape {}", ir::Type{field.dtype, field.shape}, quoted(path),
           ir::to_string(shape_at(path)));
    }
    unused_.erase(field.path = path);
    field.offset += at.offset;
    binding_.leaves.push_back({at.block, std::move(field)});
  }

  void value(const Argument& type, Spot at, const std::string& prefix) {
    for (const Field& field : type.fields) {
      const std::string path = joined_path(prefix, field.path);
      if (!binding_.constants.contains(path) || !may_be_constant(field)) {
        add_leaf(at, field, path);
        continue;
      }
      const std::string& text = binding_.constants.at(path);
      std::int64_t number = 0;
      const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
      if (error != std::errc() || end != text.data() + text.size())
        fail("needs an integer for {}, got `{}`", quoted(path), text);
      binding_.known.push_back(
          {at.block, at.offset + field.offset, real_kind(field.dtype), number});
      unused_.erase(path);
    }
    for (const HeldBuffer& buffer : type.buffers)
      fill(buffer, at, joined_path(prefix, buffer.path));
    // An empty constant stands for an element that has no array in it.
    if (const auto mark = binding_.constants.find(prefix);
        mark != binding_.constants.end() && mark->second.empty())
      unused_.erase(prefix);
  }

  std::size_t add_block(const Argument& element, std::int64_t count, std::int64_t rows = 0) {
    binding_.blocks.push_back({&element, count, rows});
    return binding_.blocks.size() - 1;
  }

  void point(const HeldBuffer& buffer, Spot at, Spot first, const Shape& extents) {
    const std::int64_t size = program_.elements[buffer.element].size;
    std::int64_t offset = at.offset + buffer.offset;
    for (const HeaderWord word : header_of(buffer)) {
      const bool is_address = word == HeaderWord::first || word == HeaderWord::end;
      const std::int64_t number =
          word == HeaderWord::first     ? first.offset
          : word == HeaderWord::end     ? first.offset + product_of(extents) * size
          : word == HeaderWord::rows    ? (buffer.rows == 1 ? 1 : extents.front())
          : word == HeaderWord::columns ? extents.back()
                                        : product_of(extents);
      binding_.known.push_back({at.block, offset, kWord, number,
                                is_address ? std::optional(first.block) : std::nullopt});
      offset += kWord.bytes();
    }
  }

  void fill(const HeldBuffer& buffer, Spot at, const std::string& path) {
    const Argument& element = program_.elements[buffer.element];
    if (buffer.kind == HeldBuffer::Kind::string && binding_.constants.contains(path)) {
      const std::string& text = binding_.constants.at(path);
      const std::size_t block = add_block(element, std::ssize(text) + 1);
      for (std::size_t i = 0; i <= text.size(); ++i)
        binding_.known.push_back({block, static_cast<std::int64_t>(i), kByte, text.c_str()[i]});
      unused_.erase(path);
      return point(buffer, at, {block, 0}, {std::ssize(text)});
    }
    std::vector<const HeldBuffer*> levels{&buffer};
    const Argument* inner = &element;
    for (; is_bare_vector(*inner); inner = &program_.elements[levels.back()->element])
      levels.push_back(inner->buffers.data());
    if (inner->buffers.empty() && !inner->fields.empty() &&
        arrays_.contains(joined_path(path, inner->fields[0].path)))
      return fill_rectangle(levels, *inner, at, path);

    std::int64_t count = 0;
    while (!element.buffers.empty() && has_any_under(joined_path(path, std::to_string(count))))
      ++count;
    if (count == 0 && buffer.kind == HeldBuffer::Kind::pointer) {
      binding_.known.push_back({at.block, at.offset + buffer.offset, kWord, 0});
      return;
    }
    if (element.buffers.empty() && !element.fields.empty())
      shape_at(joined_path(path, element.fields[0].path));
    const std::size_t block = add_block(element, count);
    point(buffer, at, {block, 0}, binding_.extents[path] = {count});
    for (std::int64_t i = 0; i < count; ++i)
      value(element, {block, i * element.size}, joined_path(path, std::to_string(i)));
  }

  /// The axes of the arrays that count the elements.
  Shape leading_axes(const std::vector<const HeldBuffer*>& levels, const Field& field,
                     const std::string& path) const {
    const HeldBuffer& buffer = *levels[0];
    const Shape& shape = shape_at(path);
    const bool is_grid =
        buffer.kind == HeldBuffer::Kind::matrix && buffer.rows != 1 && buffer.columns != 1;
    std::size_t axes = levels.size() + (is_grid ? 1 : 0);
    if (buffer.kind == HeldBuffer::Kind::pointer && levels.size() == 1 &&
        shape.size() >= field.shape.size())
      axes = shape.size() - field.shape.size();
    if (shape.size() != axes + field.shape.size()) {
      fail("needs an array of rank {} for {}, got the shape {}{}", axes + field.shape.size(),
           quoted(path), ir::to_string(shape),
           shape.size() > axes + field.shape.size() ? "; use vmap to call it for many" : "");
    }
    Shape leading = ir::take(shape, axes);
    if (buffer.rows >= 0 && (is_grid || buffer.kind == HeldBuffer::Kind::span))
      leading.front() = buffer.rows;
    if (buffer.columns >= 0 && is_grid) leading.back() = buffer.columns;
    return leading;
  }

  void fill_rectangle(const std::vector<const HeldBuffer*>& levels, const Argument& element,
                      Spot at, const std::string& path) {
    const HeldBuffer& buffer = *levels[0];
    const Shape leading = binding_.extents[path] =
        leading_axes(levels, element.fields[0], joined_path(path, element.fields[0].path));
    std::size_t block = at.block;
    std::int64_t rows = 1;
    for (std::size_t level = 0; level < levels.size(); ++level) {
      const Shape extents = levels.size() == 1 ? leading : Shape{leading[level]};
      const Argument& each = program_.elements[levels[level]->element];
      const std::int64_t length = product_of(extents);
      const bool is_text = levels[level]->kind == HeldBuffer::Kind::string;
      const std::size_t inner =
          add_block(each, rows * length + (is_text ? 1 : 0), level > 0 ? rows : 0);
      if (is_text) binding_.known.push_back({inner, length, kByte, 0});
      const std::int64_t stride = binding_.blocks[block].element->size;
      for (std::int64_t row = 0; row < rows; ++row)
        point(*levels[level], level == 0 ? at : Spot{block, row * stride},
              {inner, row * length * each.size}, extents);
      block = inner;
      rows *= length;
    }
    for (const Field& field : element.fields)
      add_leaf({block, 0}, spread(buffer, field, leading, element.size),
               joined_path(path, field.path));
  }

  const Program& program_;
  std::map<std::string, Shape> arrays_;
  /// The paths of the arrays and the constants that have found no place yet.
  std::set<std::string> unused_;
  Binding binding_;
};

void add_samples(const Program& program, const Argument& type, const std::string& prefix,
                 std::int64_t length, std::vector<const Argument*> open,
                 std::map<std::string, Shape>& shapes) {
  open.push_back(&type);
  for (const Field& field : type.fields) {
    const std::string path = joined_path(prefix, field.path);
    shapes[may_be_constant(field) ? fmt::format("{}={}", path, field.dtype == boolean ? 1 : length)
                                  : path] = field.shape;
  }
  for (const HeldBuffer& buffer : type.buffers) {
    const Argument& element = program.elements[buffer.element];
    const std::string path = joined_path(prefix, buffer.path);
    Shape leading{buffer.rows > 1 ? buffer.rows : length};
    if (buffer.kind == HeldBuffer::Kind::matrix && buffer.rows != 1 && buffer.columns != 1)
      leading.push_back(buffer.columns > 1 ? buffer.columns : length);
    if (buffer.kind == HeldBuffer::Kind::span && buffer.rows >= 0) leading = {buffer.rows};
    if (element.buffers.empty()) {
      for (const Field& field : element.fields)
        shapes[joined_path(path, field.path)] = ir::join(leading, field.shape);
    } else if (std::ranges::find(open, &element) == open.end()) {
      for (std::int64_t i = 0; i < leading[0]; ++i)
        add_samples(program, element, joined_path(path, std::to_string(i)), length, open, shapes);
    }
  }
}

}  // namespace

Binding bind_plain(const Argument& argument, const Shape& leading) {
  Binding binding{{{&argument, product_of(leading)}}};
  for (const Field& field : argument.fields)
    binding.leaves.push_back({0, spread({}, field, leading, argument.size)});
  return binding;
}

Binding bind_integer(const Argument& argument, std::int64_t value) {
  return {{{&argument, 1}}, {{0, 0, real_kind(argument.fields.at(0).dtype), value}}};
}

Binding bind_buffers(const Program& program, const Argument& argument,
                     const std::map<std::string, Shape>& given) {
  return Binder(program, given).run(argument);
}

std::map<std::string, Shape> sample_shapes(const Program& program, const Argument& argument,
                                           std::int64_t length) {
  std::map<std::string, Shape> shapes;
  add_samples(program, argument, "", length, {}, shapes);
  return shapes;
}

}  // namespace systole::detail::lift
