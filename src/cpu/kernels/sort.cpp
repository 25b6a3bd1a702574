// Highway's sort is not stable, and knows no NaN. So it gets unsigned keys, and where the order of
// equal elements shows, each key is joined to its element's position.
#include "cpu/kernels/sort.hpp"

#include <hwy/contrib/sort/vqsort.h>

#include <bit>
#include <limits>
#include <optional>
#include <span>
#include <stdexcept>
#include <vector>

namespace systole::detail::kernels {
namespace {

/// Maps the bits of numbers to keys of the same order.
template <typename Number>
struct Keys {
  using Key = std::conditional_t<sizeof(Number) == 4, std::uint32_t, std::uint64_t>;
  static constexpr bool kIsFloat = std::is_floating_point_v<Number>;
  static constexpr Key kNan = std::numeric_limits<Key>::max();
  /// The sign bit, which is also the key of zero.
  static constexpr Key kSign = std::is_signed_v<Number> ? kNan / 2 + 1 : 0;

  static Key of(Key bits) {
    if (!kIsFloat) return bits ^ kSign;
    constexpr auto kInfinity = std::bit_cast<Key>(std::numeric_limits<Number>::infinity());
    const Key size = bits & ~kSign;
    return size > kInfinity ? kNan : bits == size ? kSign + size : kSign - size;
  }

  /// The inverse, but for the signs of zeros and the bits of NaNs.
  static Key bits_of(Key key) {
    return kIsFloat && key < kSign ? (kSign - key) | kSign : key ^ kSign;
  }
};

// A key with its position, as one number that Highway can sort.

std::uint64_t placed(std::uint32_t key, Index position) {
  return std::uint64_t{key} << 32U | static_cast<std::uint64_t>(position);
}
hwy::uint128_t placed(std::uint64_t key, Index position) {
  return {.lo = static_cast<std::uint64_t>(position), .hi = key};
}

std::int32_t position_in(std::uint64_t entry) { return static_cast<std::int32_t>(entry); }
std::int32_t position_in(hwy::uint128_t entry) { return position_in(entry.lo); }
std::uint32_t key_in(std::uint64_t entry) { return entry >> 32U; }
std::uint64_t key_in(hwy::uint128_t entry) { return entry.hi; }

/// What one task sorts its rows with.
template <typename Number>
class RowSorter {
  using Map = Keys<Number>;

 public:
  using Key = typename Map::Key;
  using Row = std::span<const Key>;

  void sort(Row row, Key* sorted) {
    Key* const end = std::transform(row.data(), row.data() + row.size(), sorted, Map::of);
    ascend(sorted, row.size());
    Key* zero = std::lower_bound(sorted, end, Map::kSign);
    Key* nan = std::lower_bound(sorted, end, Map::kNan);
    const bool has_lost_bits =
        Map::kIsFloat && (nan != end || (zero != end && *zero == Map::kSign));
    std::transform(sorted, end, sorted, Map::bits_of);
    if (!has_lost_bits) return;
    for (const Key bits : row) {
      if (Map::of(bits) == Map::kSign) *zero++ = bits;
      if (Map::of(bits) == Map::kNan) *nan++ = bits;
    }
  }

  void argsort(Row row, std::int32_t* positions) {
    entries_.resize(row.size());
    for (Index i = 0; i < std::ssize(row); ++i) entries_[i] = placed(Map::of(row[i]), i);
    write_first(std::ssize(row), positions);
  }

  /// It collects the elements that beat the k-th best so far, and now and then drops all but k.
  /// The keys are inverted, so the best come first.
  void argtop(Row row, Index k, std::int32_t* positions) {
    constexpr Index kMostInserted = 16;
    if (k <= kMostInserted) return insert_best(row, k, positions);
    const Index size = std::ssize(row), room = std::min(size, std::max<Index>(2 * k, 64));
    entries_.resize(room);
    Index next = 0;
    for (; next < room; ++next) entries_[next] = placed(Key{~Map::of(row[next])}, next);
    while (next < size) {
      ascend(entries_.data(), entries_.size());
      entries_.resize(k);
      const Key to_beat = ~key_in(entries_.back());
      for (; next < size; ++next) {
        const Key key = Map::of(row[next]);
        if (key <= to_beat) continue;
        if (std::ssize(entries_) == room) break;
        entries_.push_back(placed(Key{~key}, next));
      }
    }
    write_first(k, positions);
  }

 private:
  /// It keeps the k best so far in order.
  void insert_best(Row row, Index k, std::int32_t* positions) {
    entries_.resize(k);
    for (Index next = 0; next < std::ssize(row); ++next) {
      const Key key = ~Map::of(row[next]);
      if (next >= k && key >= key_in(entries_.back())) continue;
      Index place = std::min(next, k - 1);
      for (; place > 0 && key < key_in(entries_[place - 1]); --place)
        entries_[place] = entries_[place - 1];
      entries_[place] = placed(key, next);
    }
    for (Index i = 0; i < k; ++i) positions[i] = position_in(entries_[i]);
  }

  template <typename Entry>
  void ascend(Entry* entries, std::size_t count) {
    // Highway's sort takes some hundreds of nanoseconds to start.
    constexpr std::size_t kFewest = 24;
    if (count < kFewest) return std::sort(entries, entries + count);
    if (!sorter_) sorter_.emplace();
    (*sorter_)(entries, count, hwy::SortAscending());
  }

  void write_first(Index count, std::int32_t* positions) {
    ascend(entries_.data(), entries_.size());
    for (Index i = 0; i < count; ++i) positions[i] = position_in(entries_[i]);
  }

  std::optional<hwy::Sorter> sorter_;
  std::vector<decltype(placed(Key(), 0))> entries_;
};

template <typename Number, typename Body>
void for_each_row_of(const SortedRows& call, Threads& threads, const Body& body) {
  constexpr Index kMultiplyAdds = 16 * kCostOfReading;
  const Index tasks = fine_task_count(threads, kMultiplyAdds * call.rows * call.columns, call.rows);
  parallel_for(threads, tasks, [&](Index task) {
    RowSorter<Number> sorter;
    const auto* x = static_cast<const typename RowSorter<Number>::Key*>(call.x);
    const Range own = share(call.rows, task, tasks);
    for (Index i = own.begin; i < own.end; ++i)
      body(sorter, std::span(x + i * call.columns, call.columns), i);
  });
}

/// `body` takes a `RowSorter`, the bits of a row, and its index.
template <typename Body>
void for_each_row(const SortedRows& call, Threads& threads, const Body& body) {
  switch (call.dtype) {
    case f32:
      return for_each_row_of<float>(call, threads, body);
    case f64:
      return for_each_row_of<double>(call, threads, body);
    case i32:
      return for_each_row_of<std::int32_t>(call, threads, body);
    case i64:
      return for_each_row_of<std::int64_t>(call, threads, body);
    case u32:
      return for_each_row_of<std::uint32_t>(call, threads, body);
    case u64:
      return for_each_row_of<std::uint64_t>(call, threads, body);
    default:
      throw std::invalid_argument("needs real numbers of 32 or 64 bits");
  }
}

}  // namespace

void sort_rows(const SortedRows& call, void* sorted, Threads& threads) {
  for_each_row(call, threads, [&]<typename Key>(auto& sorter, std::span<const Key> row, Index i) {
    sorter.sort(row, static_cast<Key*>(sorted) + i * call.columns);
  });
}

void argsort_rows(const SortedRows& call, std::int32_t* positions, Threads& threads) {
  for_each_row(call, threads, [&](auto& sorter, auto row, Index i) {
    sorter.argsort(row, positions + i * call.columns);
  });
}

void argtop_rows(const SortedRows& call, Index k, std::int32_t* positions, Threads& threads) {
  for_each_row(call, threads,
               [&](auto& sorter, auto row, Index i) { sorter.argtop(row, k, positions + i * k); });
}

}  // namespace systole::detail::kernels
