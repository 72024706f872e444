// For kernels that are written once, in the compiler's own vectors, for every processor.
#pragma once
#include <type_traits>

#include "base/simd.hpp"

namespace leanboost {

// Lanes that take C++'s operators. They may lie at any address, over items of any type.
template <class Item, size_t kBytes>
struct VectorOf {
  // NOLINTNEXTLINE(modernize-use-using): an alias would drop the attributes
  typedef Item Type __attribute__((vector_size(kBytes), aligned(1), may_alias));
};
template <class Item, size_t kBytes>
using Vector = typename VectorOf<Item, kBytes>::Type;

// As vectorised(), for a body that is given the size of its Vectors as a constant. It is never 64,
// since GCC compares such vectors lane by lane in code that was not itself declared for AVX-512.
template <class Body>
auto in_vectors([[maybe_unused]] Simd level, const Body& body) {
#ifdef LB_X86
  if (level != Simd::baseline) {
    return run_as_avx2([&] { return body(std::integral_constant<size_t, 32>()); });
  }
#endif
  return body(std::integral_constant<size_t, 16>());
}

}  // namespace leanboost
