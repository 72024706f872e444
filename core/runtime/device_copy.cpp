#include <algorithm>
#include <array>
#include <cstdlib>
#include <vector>

#include "base/error.hpp"
#include "cuda/cuda.hpp"
#include "table/cells.hpp"
#include "table/table.hpp"

namespace leanboost {

std::shared_ptr<Table> copy_to_host(const Matrix& matrix) {
  Matrix copy = matrix;
  copy.device.reset();
  if (!matrix.device || matrix.rows == 0 || matrix.columns == 0) return make_table({copy});

  // The bytes from the lowest cell to the highest, so that the strides still hold.
  const ptrdiff_t down = static_cast<ptrdiff_t>(matrix.rows - 1) * matrix.row_stride;
  const ptrdiff_t across = static_cast<ptrdiff_t>(matrix.columns - 1) * matrix.column_stride;
  const ptrdiff_t lowest = std::min<ptrdiff_t>(down, 0) + std::min<ptrdiff_t>(across, 0);
  auto cells = std::make_shared<std::vector<std::byte>>(std::abs(down) + std::abs(across) +
                                                        cell_bytes(matrix.type));
  const int ordinal = matrix.device->ordinal;
  const auto device = cuda::open_device(ordinal >= 0 ? ordinal : cuda::device_holding(matrix.data));
  const DeviceScope scope(device.get());
  cuda::wait_for_producer(*device, *matrix.device);
  device->copy(cells->data(), static_cast<const std::byte*>(matrix.data) + lowest, cells->size());
  copy.data = cells->data() - lowest;
  return make_table({copy}, {}, std::move(cells));
}

}  // namespace leanboost
