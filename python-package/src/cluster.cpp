// A worker's connection to the others, and its partitions as one table.
#include "cluster/cluster.hpp"

#include "dataset.hpp"

namespace leanboost::python {
namespace {

// Calls the methods of a leanboost.dask._collectives.Collectives.
class PythonPeers final : public Peers {
 public:
  explicit PythonPeers(const py::object& collectives) : collectives_(keep(collectives)) {
    rank = collectives.attr("rank").cast<uint32_t>();
    size = collectives.attr("size").cast<uint32_t>();
  }

  // Python gets a copy, since a traceback may keep it for longer than the cells last.
  void reduce(std::span<uint64_t> cells, Combine how) override {
    const GilHeld gil;
    const py::array_t<uint64_t> copy(static_cast<py::ssize_t>(cells.size()), cells.data());
    collectives_->attr("reduce")(copy, how == Combine::keep_largest);
    std::copy_n(copy.data(), cells.size(), cells.begin());
  }

  std::vector<std::string> gather(std::string_view bytes) override {
    const GilHeld gil;
    return collectives_->attr("gather")(py::bytes(bytes)).cast<std::vector<std::string>>();
  }

 private:
  Keeper collectives_;
};

class JoinedTable final : public Table {
 public:
  JoinedTable(std::vector<TableHandle> parts, size_t width) : parts_(std::move(parts)) {
    columns = width;
    if (!parts_.empty()) device = parts_[0].table->device;
    for (const TableHandle& part : parts_) {
      rows += part.table->rows;
      if (part.table->device.has_value() == device.has_value()) continue;
      throw InvalidArgument("the partitions must be all on the host or all on a GPU");
    }
  }

  void for_each_batch(FunctionRef<void(const Batch&)> visit) const override {
    for (const TableHandle& part : parts_) part.table->for_each_batch(visit);
  }

  void for_each_batch_of(std::span<const uint32_t> wanted,
                         FunctionRef<void(const Batch&)> visit) const override {
    for (const TableHandle& part : parts_) part.table->for_each_batch_of(wanted, visit);
  }

  [[nodiscard]] uint64_t read_ahead_bytes() const override {
    uint64_t most = 0;
    for (const TableHandle& part : parts_) most = std::max(most, part.table->read_ahead_bytes());
    return most;
  }

  [[nodiscard]] uint64_t sorting_bytes() const override {
    uint64_t most = 0;
    for (const TableHandle& part : parts_) most = std::max(most, part.table->sorting_bytes());
    return most;
  }

 private:
  std::vector<TableHandle> parts_;
};

}  // namespace

void join_cluster(const py::object& collectives, TrainingInputs& inputs, Interrupt& interrupt) {
  if (collectives.is_none()) return;
  inputs.peers = std::make_shared<PythonPeers>(collectives);
  interrupt = Interrupt([kept = keep(collectives)] {
    const GilHeld gil;
    kept->attr("check")();
  });
}

void bind_cluster(py::module_& module) {
  module.def("joined_table", [](std::vector<TableHandle> parts, size_t columns, Header header) {
    return with_header(std::make_shared<JoinedTable>(std::move(parts), columns), std::move(header));
  });
  module.def("set_partitions",
             [](HeldData& raw, const std::vector<std::pair<uint32_t, uint64_t>>& partitions) {
               for (const auto& [place, rows] : partitions) {
                 raw.data.targets.partitions.push_back({place, rows});
               }
             });
}

}  // namespace leanboost::python
