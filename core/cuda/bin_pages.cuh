// Brings binned rows to the device: once if there is room, and otherwise page by page.
#pragma once
#include "base/function_ref.hpp"
#include "cuda/double_buffer.cuh"
#include "cuda/tree_layout.hpp"

namespace leanboost::cuda {

class BinPages {
 public:
  BinPages(Job& job, const EngineShape& shape, const EngineInput& input, const PageArrays& arrays);

  // Calls `queue_work` with each page in turn, to queue the kernels that read it. A resident set
  // is one page. The next page is copied while those kernels run.
  void for_each(size_t set, FunctionRef<void(const BinView&)> queue_work);

  [[nodiscard]] bool is_resident(size_t set) const { return sets_[set].pages.empty(); }

 private:
  struct Set {
    const BinLayout* layout;
    const BinStore* store;
    BinView resident;
    std::vector<RowRange> pages;  // empty for a resident set
  };

  BinView upload(const Set& set, uint8_t* to);
  BinView stream(const Set& set, RowRange rows);

  Job& job_;
  Gpu& gpu_;
  std::vector<Set> sets_;
  std::array<uint8_t*, 2> pages_;
  std::array<uint8_t*, 2> staging_;
  DoubleBuffer turns_;
};

}  // namespace leanboost::cuda
