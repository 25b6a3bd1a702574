// Memory as values. An object is held in one of two ways:
// - scalar by scalar, where an address that is not known chooses among those it may reach; or
// - *dense*, as one vector for each kind of scalar, indexed by the offset over the kind's size.
// Bytes may be read as another type than they were written with, at the cost of shifts and masks.
//
// memory.cpp has loads and stores, copy.cpp runs of bytes, objects.cpp the objects' lives,
// globals.cpp what may be done with a global, and host_memory.cpp the copies of the host's.
#pragma once

#include <functional>
#include <set>

#include "lift/execute/context.hpp"
#include "lift/execute/known_vectors.hpp"
#include "lift/execute/plan.hpp"

namespace systole::detail::lift {

struct Object {
  Layout layout;
  std::vector<ScalarKind> kinds = {};
  bool dense = false;
  /// Whether it is dense, and the loops over it are for raising rather than unrolling.
  bool is_bulk = false;
  /// That of its parameter, if it has one.
  std::string_view name = {};
  /// Its key in the plan, if it has one, and whether the plan may change its layout.
  const void* origin = nullptr;
  bool retypable = false;
  /// A global is the same on all paths, so it has its scalars here, and vectors once they are
  /// needed.
  const Global* global = nullptr;
  bool prepared = false, is_under_construction = false;
  SymbolicList image = {}, vectors = {};
  /// The offsets at which it points into the host's own memory.
  ir::Dims host_pointers = {};
  /// The offsets of the lengths of withheld messages in it.
  ir::Dims withheld = {};
  /// The host's memory that its scalars were read from.
  std::string_view on_host = {};
  /// The fill that writes it, or 0, and whether anything but a fill has read it.
  std::uint32_t fill = 0;
  bool was_read = false;
  /// What a local holds before it is written.
  ObjectContents blank = nullptr;
  /// Set for memory of the heap. A block's contents then end with its size, or -1 once it is freed.
  /// A pool has `slot` bytes for each block. Its contents end with a list of the slots to reuse, a
  /// vector that flags the freed ones, and the number that it has given out.
  HeapSite* site = nullptr;
  std::int64_t slot = 0;
  /// Those of a pool, counted from the end. Each link is the slot that was freed before, or -1.
  static constexpr int kLinks = -4, kLastFreed = -3, kFreedFlags = -2;

  std::size_t vector_of(ScalarKind kind) const {
    return std::ranges::find(kinds, kind) - kinds.begin();
  }
  /// Whether its elements look like those of a container: pointers beside narrower sizes or flags.
  bool holds_headers() const {
    return kinds.size() > 1 && vector_of(kWord) < kinds.size() &&
           std::ranges::none_of(kinds, &ScalarKind::floating);
  }
  std::int64_t length_of(ScalarKind kind) const { return (size_of(layout) - 1) / kind.bytes() + 1; }
};

class ObjectMemory {
 public:
  /// `run` executes a function that has no parameters.
  ObjectMemory(Context& context, Plan& plan, std::function<void(std::uint32_t)> run);

  /// What a register holds that is not computed.
  Symbolic value_of(const Register& known);
  /// The functions are the first objects.
  bool is_function(ObjectId id) const { return id < context_.program.functions.size(); }
  const Object& object(ObjectId id) const { return objects_[id]; }
  /// The id that the next object will have.
  ObjectId next_id() const { return static_cast<ObjectId>(objects_.size()); }

  ObjectId allocate(Path& path, const Layout& layout, const void* origin, bool retypable,
                    std::string_view name = {});
  /// The object at this address is no longer in use.
  void forget(Path& path, Symbolic address);

  // These are for heap.hpp.
  /// An id, and so a range of addresses, that nothing can be stored at.
  ObjectId reserve_id();
  /// `status` is what its contents end with.
  ObjectId add_block(Path& path, HeapSite& site, std::int64_t bytes, const SymbolicList& status,
                     std::int64_t slot = 0);
  /// One that the initializer of a constant makes. It is like a global.
  ObjectId add_static_block(HeapSite& site, std::int64_t bytes);
  /// The bytes that may be accessed. It is negative for a block that is freed.
  Symbolic room_in(const Path& path, ObjectId id);
  Symbolic is_freed(const Path& path, ObjectId id, Symbolic offset);
  bool is_surely_freed(const Path& path, ObjectId id) const;
  void mark_freed(Path& path, ObjectId id, Symbolic offset, Symbolic when);
  static constexpr std::string_view kFreed = "uses memory after it was freed";

  // These are for fills.cpp.
  struct Fill {
    std::uint32_t function = 0;
    /// That of the context, while its own code runs.
    int initializers = 0;
    /// The blocks of the heap from this one on are its own.
    ObjectId first_object = 0;
    bool has_written = false;
  };
  /// The innermost that is under way.
  Fill filling;
  /// The object that has a flag for each function, which is set once a path has passed that fill.
  ObjectId passed_fills() const { return passed_fills_; }
  void start_fills(Path& path);

  /// A copy of the host's memory may be that of another global, at another address.
  void require_comparable(Symbolic x, Symbolic y) const;
  bool is_withheld(std::int64_t address) const;
  /// The word at this address may not be read any more, on any path.
  void withhold(Symbolic address);
  static constexpr std::string_view kWithheld =
      "reads or copies the message of an exception, which is formatted and so is not built; tell "
      "exceptions apart by their types or by members of your own, and catch them by reference";

  KnownVectors& known_vectors() { return known_vectors_; }

  /// These do nothing, and cannot fail, unless `when` holds.
  Symbolic load(Path& path, Symbolic address, ScalarKind kind, Symbolic when);
  void store(Path& path, Symbolic address, Symbolic value, Symbolic when);

  /// The two may overlap.
  void copy(Path& path, Symbolic to, Symbolic from, Symbolic size);
  void fill(Path& path, Symbolic to, Symbolic byte, Symbolic size);

  /// Fills a dense array of ints with the indices that sort another.
  void store_order(Path& path, Symbolic order, Symbolic keys);

  /// Of the accesses so far.
  struct Footprint {
    /// Of those to objects that are not dense, and of those to bulk ones.
    std::int64_t count = 0, bulk_count = 0;
    /// Likewise. They grow by the same amount in iterations that reach the same scalars.
    std::uint64_t sum = 0, in_bulk = 0;
    /// How many had a choice of scalars.
    std::size_t choices = 0;
  };
  Footprint footprint() const {
    Footprint now = footprint_;
    now.choices = chosen_among_.size();
    return now;
  }
  /// If bulk objects have been accessed since then, those with a choice of scalars become bulk too.
  void spread_bulk(const Footprint& since);

 private:
  /// An object that an address may lie in, with room for the access.
  struct Target {
    ObjectId id;
    Symbolic offset;
    /// Those of the offset's values that fit.
    ValueRange offsets;
  };
  /// One way that an access may go.
  struct Access {
    ObjectId id;
    Symbolic when, offset;
    std::vector<Piece> pieces;
    bool by_vectors;
  };

  static constexpr std::string_view kOutOfBounds =
      "reads or writes outside an array, or through a pointer that is null or dangles";

  std::vector<Target> targets_of(const Path& path, Symbolic address, std::int64_t size,
                                 bool writes);
  void require_live(Path& path, Symbolic address, Symbolic when);
  /// Whether so many bytes at the target's offset are in its object.
  Symbolic fits(const Path& path, const Target& target, Symbolic size);
  void pool_if_many(const std::vector<Target>& targets);
  std::vector<Access> accesses(Path& path, Symbolic address, std::int64_t size, bool writes,
                               Symbolic when);
  std::vector<Access> dense_accesses(const Target& target, Symbolic inside, std::int64_t size);
  Symbolic position(const Access& access, const Piece& piece);
  Symbolic get(const Path& path, const Access& access, const Piece& piece);
  void set(Path& path, const Access& access, const Piece& piece, Symbolic value);

  /// Refuses a global that cannot be used so, and fills one that can.
  void prepare(ObjectId id, bool writes);
  void require_writable(ObjectId id);
  void require_filled(Path& path, Symbolic address, Symbolic when);
  const char* host_address(const Global& global) const;
  /// Whether the host has the constant or the function that this points to at that address.
  bool is_on_host_at(Symbolic pointer, std::int64_t address) const;
  void copy_from_host(ObjectId id, const char* address);
  /// Copies what the pointers at these offsets lead to, or refuses.
  void follow_host_pointers(ObjectId id, const ValueRange& offsets);
  /// Returns the copy's address.
  std::int64_t copy_elements(std::string_view bytes, Layout layout, const Global& owner);
  /// Two copies of the same memory would differ once a fill has written one.
  void require_fills_apart() const;
  Symbolic vector(const Path& path, ObjectId id, ScalarKind kind);
  [[noreturn]] void make_dense(const Object& object);
  void plan_for(const Access& access, ScalarKind stored);
  void note_use(const Access& access, ScalarKind kind);

  /// Runs `work` on a path of its own for each object that a long run may be in, if there are
  /// several.
  bool split_by_target(Path& path, Symbolic address, Symbolic size,
                       const std::function<void(Path&, Symbolic)>& work);
  void note_copy(const Target& to, const Target& from, Symbolic size);
  bool splice(Path& path, const Target& to, const Target* from, Symbolic byte, Symbolic size);
  std::vector<Piece> pieces_of_run(Path& path, const std::vector<Target>& targets, Symbolic size);

  Context& context_;
  Algebra& algebra_;
  Plan& plan_;
  std::function<void(std::uint32_t)> run_;
  std::deque<Object> objects_;
  KnownVectors known_vectors_;
  Footprint footprint_;
  std::vector<ObjectId> chosen_among_, host_copies_;
  ObjectId passed_fills_ = 0;
};

}  // namespace systole::detail::lift
