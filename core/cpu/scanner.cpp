#include "cpu/scanner.hpp"

#include "cpu/cpu.hpp"
#include "table/stream.hpp"

namespace leanboost::cpu {
namespace {

class CpuScanner final : public Scanner {
 public:
  explicit CpuScanner(Job& job) : job_(job) {}

  void summarise(const TableReader& reader, const RowWeights& weights,
                 std::span<const ZeroKeys> zeros, std::span<Summary> summaries) override {
    for_each_reader(job_, reader, [&](const BatchReader& cells, size_t first_row) {
      cpu::summarise(job_, cells, first_row, weights, zeros, summaries);
    });
  }

  void sample(const TableReader& reader, const RowWeights& weights, std::span<Sampler> samplers,
              const Samples& samples) override {
    for_each_reader(job_, reader, [&](const BatchReader& cells, size_t first_row) {
      cpu::sample(job_, cells, first_row, weights, samplers, samples);
    });
  }

  void fetch(const Matrix& /*matrix*/, size_t /*column*/, Range /*rows*/, void* /*out*/) override {
    throw InvalidArgument(kDataOnGpu);
  }

  void encode(Encoding& encoding) override {
    for_each_reader(job_, encoding.reader, [&](const BatchReader& cells, size_t first_row) {
      bin_dense_features(encoding, cells, first_row);
      list_sparse_features(encoding, cells, first_row);
    });
  }

  void read_values(const TableReader& reader, double* out) override {
    const size_t all_rows = reader.table().rows;
    for_each_reader(job_, reader, [&](const BatchReader& cells, size_t first_row) {
      for_each_strip(job_, {0, cells.rows()}, reader.channels(), [&](Range rows, Range channels) {
        cells.read(rows, channels, out + channels.begin * all_rows + first_row + rows.begin, 1,
                   all_rows);
      });
    });
  }

 private:
  Job& job_;
};

}  // namespace

void for_each_reader(Job& job, const TableReader& reader,
                     FunctionRef<void(const BatchReader&, size_t)> visit) {
  for_each_batch(job, reader, [&](const Batch& batch, size_t first_row) {
    job.interrupt.poll();
    visit(BatchReader(reader, batch, job.budget), first_row);
  });
}

void for_each_strip(Job& job, Range rows, size_t channels, FunctionRef<void(Range, Range)> task) {
  const size_t strips = divide_up(channels, kTileChannels);
  const size_t share = rows.size() * strips / (4 * static_cast<size_t>(job.threads));
  const size_t height = std::clamp(round_up(share, kTileRows), 4 * kTileRows, kTaskRows);
  job.parallel_for(strips * divide_up(rows.size(), height), [&](size_t index, int) {
    const size_t row = rows.begin + index / strips * height;
    const size_t channel = index % strips * kTileChannels;
    task({row, std::min(rows.end, row + height)},
         {channel, std::min(channels, channel + kTileChannels)});
  });
}

std::unique_ptr<Scanner> make_scanner(Job& job) { return std::make_unique<CpuScanner>(job); }

}  // namespace leanboost::cpu
