// Brings binned rows to the device: once if there is room, and otherwise page by page.
#pragma once
#include "base/function_ref.hpp"
#include "cuda/runtime.cuh"
#include "cuda/tree_layout.hpp"

namespace leanboost::cuda {

class BinPages {
 public:
  BinPages(Job& job, const EngineShape& shape, const EngineInput& input, const PageArrays& arrays);

  // Calls `queue_work` with each page in turn, to queue the kernels that read it. A resident set
  // is one page. The next page is copied while those kernels run.
  void for_each(size_t set, FunctionRef<void(const BinView&)> queue_work);

 private:
  struct Set {
    const BinLayout* layout;
    const BinStore* store;
    BinView resident;
    std::vector<RowRange> pages;  // empty for a resident set
  };
  struct PageBuffer {
    uint8_t* data = nullptr;
    uint8_t* staging = nullptr;
    Event filled;
    Event read;
  };

  BinView upload(const Set& set, uint8_t* to);
  BinView stream(const Set& set, RowRange rows, PageBuffer& buffer);

  Job& job_;
  Gpu& gpu_;
  std::vector<Set> sets_;
  std::array<PageBuffer, 2> buffers_;
  size_t pages_streamed_ = 0;
};

}  // namespace leanboost::cuda
