// Read before every C++ source, so it includes nothing that a source's own macros should precede.
//
// libstdc++'s std::sort calls `__sort`, whose recursion doubles at each level where the data are
// unknown. The more specialised overloads here take its place with networks, which compare the same
// positions whatever the data.
#pragma once

#if __cplusplus >= 201402L && __has_include(<bits/c++config.h>) && !__has_include(<__config>)
// NOLINTBEGIN: the names are reserved ones, which no macro of the source can have.
namespace __gnu_cxx {
namespace __ops {
struct _Iter_less_iter;
template <class>
struct _Iter_comp_iter;
}  // namespace __ops
}  // namespace __gnu_cxx

namespace std {

template <class>
struct iterator_traits;

template <class _Value>
constexpr __remove_reference_t(_Value)&& __systole_move(_Value&& __value) {
  return static_cast<__remove_reference_t(_Value)&&>(__value);
}

template <class _Iterator, class _Compare>
constexpr void __systole_order(_Iterator __first, _Iterator __second, _Compare& __before) {
  if (!__before(__second, __first)) return;
  typename iterator_traits<_Iterator>::value_type __held = std::__systole_move(*__first);
  *__first = std::__systole_move(*__second);
  *__second = std::__systole_move(__held);
}

template <class _Iterator, class _Compare>
constexpr void __systole_sort(_Iterator __first, _Iterator __last, _Compare& __before) {
  using _Index = decltype(__last - __first);
  const _Index __count = __last - __first;
  // Up to here libstdc++ keeps equal elements in their order, as do exchanges of neighbours.
  if (__count <= 16) {
    for (_Index __round = 0; __round < __count; ++__round) {
      for (_Index __i = __round & 1; __i + 1 < __count; __i += 2)
        std::__systole_order(__first + __i, __first + (__i + 1), __before);
    }
    return;
  }
  // Batcher's odd-even merges, of sorted runs in pairs.
  for (_Index __run = 1; __run < __count; __run *= 2) {
    for (_Index __gap = __run; __gap > 0; __gap /= 2) {
      const _Index __start = __gap & (__run - 1);
      for (_Index __i = __start; __i + __gap < __count; ++__i) {
        if (((__i - __start) & __gap) == 0 && (__i ^ (__i + __gap)) < 2 * __run)
          std::__systole_order(__first + __i, __first + (__i + __gap), __before);
      }
    }
  }
}

// It is a reference, since the type is not complete yet.
template <class _Iterator>
constexpr void __sort(_Iterator __first, _Iterator __last,
                      __gnu_cxx::__ops::_Iter_less_iter&& __before) {
  std::__systole_sort(__first, __last, __before);
}

template <class _Iterator, class _Compare>
constexpr void __sort(_Iterator __first, _Iterator __last,
                      __gnu_cxx::__ops::_Iter_comp_iter<_Compare> __before) {
  std::__systole_sort(__first, __last, __before);
}

}  // namespace std
// NOLINTEND
#endif
