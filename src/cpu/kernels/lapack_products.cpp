#include "cpu/kernels/lapack_products.hpp"

#include <dlfcn.h>

#include <memory>
#include <string>

#include "cpu/kernels/block_update.hpp"
#include "cpu/plugin/redirect.hpp"

// The arguments are Fortran's. Its matrices are column-major, so we see their transposes.

namespace systole::detail::kernels {
namespace {

thread_local Threads* lent_threads = nullptr;

bool repays_packing(int m, int n, int k) {
  constexpr int kLeastSide = 16;
  return lent_threads != nullptr && std::min({m, n, k}) >= kLeastSide;
}

bool is(const char* option, char letter) {
  return *option == letter || *option == letter - 'A' + 'a';
}

template <typename Number>
struct LapackProducts {
  static void gemm(const char* form_a, const char* form_b, const int* m, const int* n, const int* k,
                   const Number* alpha, const Number* a, const int* stride_a, const Number* b,
                   const int* stride_b, const Number* beta, Number* c, const int* stride_c) {
    const bool adds = *alpha == Number(1), starts_at_zero = *beta == Number(0);
    if (!repays_packing(*m, *n, *k) || !(adds || *alpha == Number(-1)) ||
        !(starts_at_zero || *beta == Number(1)))
      return own_gemm(form_a, form_b, m, n, k, alpha, a, stride_a, b, stride_b, beta, c, stride_c);
    const Oriented<Number> left{InputOf<Number>{b, *stride_b}, !is(form_b, 'N'), is(form_b, 'C')};
    const Oriented<Number> right{InputOf<Number>{a, *stride_a}, !is(form_a, 'N'), is(form_a, 'C')};
    update_block<Number>(
        {*n, *k, *m, left, right, Matrix<Number>{c, *stride_c}, false, adds, starts_at_zero},
        *lent_threads);
  }

  /// The strings' lengths come last.
  static void larfb(const char* side, const char* form, const char* direction, const char* storage,
                    const int* m, const int* n, const int* k, const Number* v, const int* stride_v,
                    const Number* t, const int* stride_t, Number* c, const int* stride_c,
                    Number* work, const int* stride_work, std::size_t, std::size_t, std::size_t,
                    std::size_t) {
    if (!repays_packing(*m, *n, *k) || !is(side, 'L') || !is(direction, 'F') || !is(storage, 'C')) {
      return own_larfb(side, form, direction, storage, m, n, k, v, stride_v, t, stride_t, c,
                       stride_c, work, stride_work, 1, 1, 1, 1);
    }
    reflect(*n, *k, *m, {v, *stride_v}, {t, *stride_t}, !is(form, 'N'), {c, *stride_c});
  }

  /// c -= (c v^H) (t v), or with the adjoint of t. Only the lower triangle of t [count, count] is
  /// read, and v [count, columns] is upper triangular with a unit diagonal.
  static void reflect(Index rows, Index count, Index columns, InputOf<Number> v, InputOf<Number> t,
                      bool is_adjoint, Matrix<Number> c) {
    const Index stride = round_up(columns, kLineOf<Number>) + kLineOf<Number>;
    const auto room = std::make_unique_for_overwrite<RealOf<Number>[]>(kPartsOf<Number> * count *
                                                                       (2 * stride + count + rows));
    const Matrix<Number> whole_v{reinterpret_cast<Number*>(room.get()), stride};
    const Matrix<Number> tv = whole_v.from(count, 0);
    const Matrix<Number> whole_t{tv.row(count), count}, overlaps = whole_t.from(count, 0);
    for (Index i = 0; i < count; ++i) {
      *std::fill_n(whole_v.row(i), i, Number(0)) = 1;
      std::copy(v.row(i) + i + 1, v.row(i) + columns, whole_v.row(i) + i + 1);
      std::fill_n(std::copy_n(t.row(i), i + 1, whole_t.row(i)), count - i - 1, Number(0));
    }
    using Factor = Oriented<Number>;
    update_block<Number>({count, count, columns, Factor{whole_t, is_adjoint, is_adjoint},
                          Factor{whole_v}, tv, false, true, true},
                         *lent_threads);
    // A task's rows stay in its cache from one product to the next.
    constexpr Index kRows = 16 * kLineOf<Number>;
    const Index blocks = divide_up(rows, kRows);
    const auto reflect_block = [&](Index block, Threads& helpers) {
      const Range own = share(rows, block, blocks);
      update_block<Number>(
          {own.size(), columns, count, Factor{c.from(own.begin, 0)}, Factor{whole_v, true, true},
           overlaps.from(own.begin, 0), false, true, true},
          helpers);
      update_block<Number>({own.size(), count, columns, Factor{overlaps.from(own.begin, 0)},
                            Factor{tv}, c.from(own.begin, 0)},
                           helpers);
    };
    share_threads(*lent_threads, blocks, reflect_block);
  }

  static void install(void* library, char type) {
    const auto replace = [&]<typename Function>(const char* routine, Function* ours) {
      const std::string name = std::string("scipy_") + type + routine;
      void* own = dlsym(library, name.c_str());
      if (own != nullptr) cpu::redirect(own, name, reinterpret_cast<void*>(ours));
      return reinterpret_cast<Function*>(own);
    };
    own_gemm = replace("gemm_", &gemm);
    own_larfb = replace("larfb_", &larfb);
  }

  static inline decltype(&gemm) own_gemm = nullptr;
  static inline decltype(&larfb) own_larfb = nullptr;
};

}  // namespace

void redirect_products(void* library) {
  LapackProducts<float>::install(library, 's');
  LapackProducts<double>::install(library, 'd');
  LapackProducts<std::complex<float>>::install(library, 'c');
  LapackProducts<std::complex<double>>::install(library, 'z');
}

void lend_threads(Threads* threads) { lent_threads = threads; }

}  // namespace systole::detail::kernels
