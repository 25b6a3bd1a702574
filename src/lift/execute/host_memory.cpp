// Copies of the host's globals, and of what they point to. Each is noted among the context's reads,
// so that a trace is not used once the host has changed one.
#include <cstring>

#include "lift/execute/host_symbols.hpp"
#include "lift/execute/memory.hpp"
#include "lift/program/buffers.hpp"

namespace systole::detail::lift {
namespace {

/// Each call compares this many bytes with the host's, at most, for each pointer that is followed.
constexpr std::size_t kLargestHostCopy = 1 << 24;

template <class T>
T host_value(const char* address) {
  T value{};
  std::memcpy(static_cast<void*>(&value), address, sizeof value);
  return value;
}

bool overlap(std::string_view a, std::string_view b) {
  return std::less()(a.data(), b.data() + b.size()) && std::less()(b.data(), a.data() + a.size());
}

/// The table of addresses lies in the same file as the lifted sources.
const HostSymbols& symbols_around(const HostView& host) {
  return HostSymbols::around(static_cast<const void*>(host.globals.data()));
}

/// Clang replaces a variable that only ever gets one other value with a byte that starts clear.
bool is_stored_as_declared(const Global& global, const Layout& layout, const HostSymbols& symbols,
                           const HostSymbol& symbol) {
  if (std::ssize(symbol.memory) != size_of(layout)) return false;
  return size_of(layout) != 1 || global.values.empty() ||
         global.values[0].bits == static_cast<unsigned char>(symbols.first_value(symbol)[0]);
}

/// The memory that a buffer's header leads to. That of a plain pointer is all of the static array
/// that it points into, and there is none if it points elsewhere.
std::optional<std::string_view> elements_of(const HeldBuffer& buffer, const char* header,
                                            std::int64_t stride, const HostView& host) {
  const auto* first = host_value<const char*>(header);
  if (buffer.kind == HeldBuffer::Kind::pointer) {
    const HostSymbol* array = symbols_around(host).holding(first);
    if (array == nullptr) return std::nullopt;
    // It may be a member of a struct, so its elements are counted from the pointer.
    return array->memory.substr((first - array->memory.data()) % stride);
  }
  const auto next = [&] { return host_value<std::int64_t>(header += kWord.bytes()); };
  if (buffer.kind == HeldBuffer::Kind::vector)
    return std::string_view(first, host_value<const char*>(header + kWord.bytes()));
  if (buffer.kind == HeldBuffer::Kind::string)
    return std::string_view(first, (next() + 1) * stride);
  std::int64_t count = buffer.rows < 0 ? next() : buffer.rows;
  if (buffer.kind == HeldBuffer::Kind::matrix)
    count *= buffer.columns < 0 ? next() : buffer.columns;
  return std::string_view(first, count * stride);
}

}  // namespace

const char* ObjectMemory::host_address(const Global& global) const {
  if (context_.host.globals.empty()) {
    context_.refuse(
        fmt::format("reads the global variable `{}`, whose value only a running program has; make "
                    "it const, or export the function from C++, with to_stablehlo",
                    global.name));
  }
  if (global.access == Global::Access::shared) {
    const char* address = context_.host.globals[&global - context_.program.globals.data()];
    return global.via >= 0 ? host_value<const char*>(address + global.via) : address;
  }
  const Layout& layout = context_.program.layouts[global.layout];
  const HostSymbols& symbols = symbols_around(context_.host);
  const std::vector<const HostSymbol*> found = symbols.named(global.symbol, global.file);
  std::string obstacle;
  if (symbols.empty()) {
    obstacle = "the program has no symbol table; do not strip it";
  } else if (found.size() > 1) {
    obstacle = fmt::format("several files named {} have one; rename it", global.file);
  } else if (found.empty()) {
    obstacle =
        "the symbol table does not list it; define it outside any function, with "
        "`__attribute__((used))`, and compile its file alone, without link-time optimisation";
  } else if (!is_stored_as_declared(global, layout, symbols, *found[0])) {
    obstacle = "the compiler has changed how it is stored; mark it `__attribute__((used))`";
  } else if (global.file.empty() && is_also_elsewhere(*found[0])) {
    obstacle = "another shared library has it too; move it out of its inline function";
  } else {
    return found[0]->memory.data();
  }
  context_.refuse(
      fmt::format("reads the static variable `{}`, which the host may change, but {}, or make the "
                  "variable const or public",
                  global.name, obstacle));
}

bool ObjectMemory::is_on_host_at(Symbolic pointer, std::int64_t address) const {
  if (!pointer.is_constant() || pointer.known->objects.empty()) return false;
  const ObjectId id = pointer.known->objects[0];
  const Global* global = id < next_id() ? objects_[id].global : nullptr;
  if (!is_function(id) &&
      (global == nullptr || global->access != Global::Access::constant || global->symbol.empty()))
    return false;
  const HostSymbols& symbols = symbols_around(context_.host);
  const std::vector<const HostSymbol*> found =
      is_function(id) ? symbols.named(context_.program.functions[id].symbol, "")
                      : symbols.named(global->symbol, global->file);
  return found.size() == 1 && address - reinterpret_cast<std::int64_t>(found[0]->memory.data()) ==
                                  pointer.integer() - address_of(id);
}

void ObjectMemory::copy_from_host(ObjectId id, const char* address) {
  Object& object = objects_[id];
  object.on_host = {address, static_cast<std::size_t>(size_of(object.layout))};
  const std::string& bytes =
      context_.reads.emplace_back(address, std::string(object.on_host)).bytes;
  object.image.resize(scalar_count(object.layout), algebra_.word(0));
  for (const Piece& piece : pieces_at(object.layout, 0, size_of(object.layout))) {
    std::int64_t bits = 0;
    std::memcpy(&bits, bytes.data() + piece.offset, piece.kind.bytes());
    if (bits != 0 && std::ranges::binary_search(object.global->pointers, piece.offset)) {
      // A short string points into itself. A pointer to a constant or to a function stays as the
      // source has it, unless the host has changed it.
      const std::int64_t inside = bits - reinterpret_cast<std::int64_t>(address);
      if (inside >= 0 && inside < size_of(object.layout)) {
        bits = address_of(id) + inside;
      } else if (is_on_host_at(object.image[piece.index], bits)) {
        continue;
      } else {
        object.host_pointers.push_back(piece.offset);
      }
    }
    object.image[piece.index] = algebra_.constant(piece.kind, bits);
  }
  host_copies_.push_back(id);
  require_fills_apart();
}

void ObjectMemory::follow_host_pointers(ObjectId id, const ValueRange& offsets) {
  Object& object = objects_[id];
  const auto is_reached = [&](std::int64_t at) { return offsets.contains(at); };
  for (const HeldBuffer& buffer : object.global->buffers) {
    const std::vector<HeaderWord> words = header_of(buffer);
    const auto is_its_own = [&](std::int64_t at) {
      return at >= buffer.offset && at < buffer.offset + std::ssize(words) * kWord.bytes();
    };
    const auto is_wanted = [&](std::int64_t at) { return is_its_own(at) && is_reached(at); };
    if (std::ranges::none_of(object.host_pointers, is_wanted)) continue;
    const char* header = object.on_host.data() + buffer.offset;
    const Layout& element = context_.program.layouts[buffer.element];
    const auto bytes = elements_of(buffer, header, element.stride, context_.host);
    if (!bytes) continue;
    const std::int64_t start = bytes->empty() ? 0 : copy_elements(*bytes, element, *object.global);
    for (std::int64_t i = 0; i < std::ssize(words); ++i) {
      if (words[i] != HeaderWord::first && words[i] != HeaderWord::end) continue;
      const std::int64_t offset = words[i] == HeaderWord::end
                                      ? std::ssize(*bytes)
                                      : host_value<const char*>(header) - bytes->data();
      object.image[pieces_at(object.layout, buffer.offset + i * kWord.bytes(), 1)[0].index] =
          algebra_.word(start + offset);
    }
    object.vectors.clear();
    std::erase_if(object.host_pointers, is_its_own);
  }
  if (std::ranges::any_of(object.host_pointers, is_reached)) {
    context_.refuse(fmt::format(
        "reads the global variable `{}`, which now points into the host's code, or to memory whose "
        "size or type is not known; pass what it points to as an argument, or leave it null",
        object.global->name));
  }
}

std::int64_t ObjectMemory::copy_elements(std::string_view bytes, Layout layout,
                                         const Global& owner) {
  static const Global kCopy{};
  if (bytes.size() > kLargestHostCopy) {
    context_.refuse(fmt::format(
        "reads the global variable `{}`, which holds more than 16 MiB; pass it as an argument",
        owner.name));
  }
  layout.count = std::ssize(bytes) / layout.stride;
  layout = filled(std::move(layout));
  const ObjectId id = next_id();
  objects_.push_back(
      {.layout = layout, .kinds = kinds_of(layout), .global = &kCopy, .prepared = true});
  copy_from_host(id, &bytes.front());
  return address_of(id);
}

void ObjectMemory::require_fills_apart() const {
  for (const ObjectId filled : host_copies_) {
    if (objects_[filled].fill == 0) continue;
    for (const ObjectId other : host_copies_) {
      if (other == filled || !overlap(objects_[filled].on_host, objects_[other].on_host)) continue;
      context_.refuse(
          "fills memory that it also reaches through a pointer that the host has set; call the "
          "native function once first");
    }
  }
}

void ObjectMemory::require_comparable(Symbolic x, Symbolic y) const {
  if (host_copies_.empty()) return;
  const auto is_global = [&](ObjectId id) {
    return id < next_id() && objects_[id].global != nullptr && objects_[id].site == nullptr;
  };
  for (const ObjectId left : x.known->objects) {
    for (const ObjectId right : y.known->objects) {
      if (left == right || !is_global(left) || !is_global(right)) continue;
      const Object &a = objects_[left], &b = objects_[right];
      const bool are_apart =
          !a.on_host.empty() && !b.on_host.empty() && !overlap(a.on_host, b.on_host);
      if ((a.global->name.empty() || b.global->name.empty()) && !are_apart) {
        context_.refuse(
            "compares a pointer that the host has set with the address of a global; keep a flag "
            "beside the pointer, and test that");
      }
    }
  }
}

}  // namespace systole::detail::lift
