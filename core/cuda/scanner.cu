// The survey of a table on the GPU. A table on the host is summarised and sampled where it lies,
// which is faster than sending it over twice more.
#include "cpu/cpu.hpp"
#include "cuda/block.cuh"
#include "cuda/double_buffer.cuh"
#include "cuda/matrix_upload.cuh"
#include "cuda/scanner_cells.cuh"

namespace leanboost::cuda {
namespace {

using Word = unsigned long long;  // NOLINT(google-runtime-int): the type that CUDA's atomics take

__device__ inline Word* word(uint64_t* at) { return reinterpret_cast<Word*>(at); }

// A thread keeps to one channel and takes every `stripes`-th row. Neighbouring threads take
// neighbouring cells, whichever way the matrix lies, so that reads coalesce.
struct Stripes {
  DeviceCells cells;
  uint64_t first_row;
  uint32_t channels;
  uint32_t stripes;

  [[nodiscard]] LB_SHARED uint64_t items() const { return uint64_t{channels} * stripes; }
  [[nodiscard]] __device__ uint32_t channel(uint64_t item) const {
    return static_cast<uint32_t>(cells.by_row() ? item % channels : item / stripes);
  }
  template <class Visit>
  __device__ void for_each_row(uint64_t item, const Visit& visit) const {
    for (uint64_t row = cells.by_row() ? item / channels : item % stripes; row < cells.rows;
         row += stripes) {
      visit(row);
    }
  }
};

// Sums in registers, so that a thread makes one round of atomics.
__global__ void summarise_cells(Stripes work, RowWeights weights, const ZeroKeys* zeros,
                                Summary* summaries) {
  for_each_item(work.items(), [&](uint64_t item) {
    const uint32_t channel = work.channel(item);
    const ZeroKeys zero = zeros[channel];
    Summary own;
    work.for_each_row(item, [&](uint64_t row) {
      own.add(value_key(work.cells.read(row, channel)), weights.weight(work.first_row + row),
              row_factor(work.first_row + row), zero);
    });
    Summary& all = summaries[channel];
    atomic_add(&all.missing_rows, own.missing_rows);
    atomic_add(&all.missing_weight, own.missing_weight);
    atomic_add(&all.other_rows, own.other_rows);
    atomic_add(&all.count, own.count);
    atomic_add(&all.weight, own.weight);
    atomic_add(&all.fingerprint, own.fingerprint);
    atomicMin(word(&all.least), own.least);
    atomicMax(word(&all.greatest), own.greatest);
  });
}

// A cell is read only if it is drawn or the set of distinct values is still open. The set is read
// before any compare-and-swap, because nearly every value is in it already.
__global__ void sample_cells(Stripes work, RowWeights weights, Sampler* samplers, Samples samples) {
  for_each_item(work.items(), [&](uint64_t item) {
    const uint32_t channel = work.channel(item);
    Sampler& shared = samplers[channel];
    const Sampler own = shared.settings();
    const volatile uint32_t& distinct = shared.distinct;
    bool open = own.set_size != 0;
    work.for_each_row(item, [&](uint64_t row) {
      const uint32_t weight = weights.weight(work.first_row + row);
      const bool drawn = weights.draw(work.first_row + row) <= own.limit;
      open = open && distinct <= own.most_distinct;
      if (weight == 0 || !(drawn || open)) return;
      const uint64_t key = value_key(work.cells.read(row, channel));
      if (!own.takes(key)) return;
      const auto claim = [key](uint64_t* place) -> uint64_t {
        const uint64_t held = *static_cast<volatile uint64_t*>(place);
        return held != 0 ? held : atomicCAS(word(place), 0, key);
      };
      if (open && own.insert(samples.keys, key, claim)) atomicAdd(&shared.distinct, 1);
      if (!drawn) return;
      const uint32_t at = atomicAdd(&shared.count, 1);
      if (at >= own.capacity) return;
      samples.keys[own.first + at] = key;
      if (samples.weights != nullptr) samples.weights[own.first + at] = weight;
    });
  });
}

// A thread to a byte, since the cells may have any size and alignment.
__global__ void gather_column(const char* column, ptrdiff_t stride, uint32_t bytes, uint64_t rows,
                              char* out) {
  for_each_item(rows * bytes, [&](uint64_t at) {
    out[at] =
        column[static_cast<ptrdiff_t>(at / bytes) * stride + static_cast<ptrdiff_t>(at % bytes)];
  });
}

// Rows run fastest, as they do in the output.
__global__ void decode_cells(DeviceCells cells, uint32_t channels, uint64_t channel_step,
                             double* out) {
  for_each_item(cells.rows * channels, [&](uint64_t at) {
    const auto channel = static_cast<uint32_t>(at / cells.rows);
    out[channel * channel_step + at % cells.rows] = cells.read(at % cells.rows, channel);
  });
}

// One pass over a table on the GPU, with the copies that it needs there.
class DevicePass {
 public:
  DevicePass(Job& job, const TableReader& reader) : job_(job), reader_(reader) {
    const CellRules rules = reader.cell_rules();
    rules_ = upload(rules.rules.data(), rules.rules.size());
    levels_ = upload(rules.levels.data(), rules.levels.size());
  }

  // Null for null.
  template <class T>
  T* upload(const T* data, size_t count) {
    if (data == nullptr) return nullptr;
    const Buffer& buffer = buffers_.emplace_back(job_, Space::device, count * sizeof(T));
    job_.copy(buffer.data(), data, buffer.bytes());
    return buffer.data<T>();
  }

  RowWeights upload(RowWeights weights) {
    weights.weights = upload(weights.weights, weights.rows);
    weights.ranks = upload(weights.ranks, weights.rows);
    return weights;
  }

  void run(FunctionRef<void(const Stripes&)> start_kernel) const {
    constexpr uint64_t kCellsBetweenPolls = uint64_t{1} << 30;
    constexpr uint64_t kLeastThreadRows = 32;
    Gpu& gpu = gpu_of(job_);
    const auto channels = static_cast<uint32_t>(reader_.channels());
    const size_t height = kCellsBetweenPolls / std::max(channels, 1U);
    const uint64_t filling =
        divide_up<uint64_t>(gpu.processors() * uint64_t{2048}, std::max(channels, 1U));
    for_each_device_matrix(job_, reader_.table(), [&](const Matrix& matrix, size_t first_row) {
      for (size_t begin = 0; begin < matrix.rows; begin += height) {
        const Range rows{begin, std::min(matrix.rows, begin + height)};
        const uint64_t stripes =
            std::min(filling, divide_up<uint64_t>(rows.size(), kLeastThreadRows));
        start_kernel({cells_of(matrix, rows, reader_.missing(), rules_, levels_), first_row + begin,
                      channels, static_cast<uint32_t>(stripes)});
        gpu.wait();
        job_.interrupt.poll();
      }
    });
  }

 private:
  Job& job_;
  const TableReader& reader_;
  std::vector<Buffer> buffers_;
  const CellRule* rules_ = nullptr;
  const NumberLevel* levels_ = nullptr;
};

class CudaScanner final : public Scanner {
 public:
  explicit CudaScanner(Job& job) : job_(job), gpu_(gpu_of(job)), host_(cpu::make_scanner(job)) {}

  void summarise(const TableReader& reader, const RowWeights& weights,
                 std::span<const ZeroKeys> zeros, std::span<Summary> summaries) override {
    if (!reader.table().device) return host_->summarise(reader, weights, zeros, summaries);
    DevicePass pass(job_, reader);
    const RowWeights device_weights = pass.upload(weights);
    const ZeroKeys* device_zeros = pass.upload(zeros.data(), zeros.size());
    Summary* results = pass.upload(summaries.data(), summaries.size());
    pass.run([&](const Stripes& work) {
      launch(gpu_, summarise_cells, grid_over(gpu_, work.items()), work, device_weights,
             device_zeros, results);
    });
    job_.copy(summaries.data(), results, summaries.size_bytes());
  }

  void sample(const TableReader& reader, const RowWeights& weights, std::span<Sampler> samplers,
              const Samples& samples) override {
    if (!reader.table().device) return host_->sample(reader, weights, samplers, samples);
    DevicePass pass(job_, reader);
    const RowWeights device_weights = pass.upload(weights);
    Sampler* results = pass.upload(samplers.data(), samplers.size());
    const Buffer keys(job_, Space::device, samples.places * sizeof(uint64_t));
    const Buffer key_weights(job_, Space::device,
                             samples.weights != nullptr ? samples.places * sizeof(uint32_t) : 0);
    gpu_.zero(keys.data(), keys.bytes());
    if (samples.weights != nullptr) gpu_.zero(key_weights.data(), key_weights.bytes());
    const Samples drawn{keys.data<uint64_t>(), key_weights.data<uint32_t>(), samples.places};
    pass.run([&](const Stripes& work) {
      launch(gpu_, sample_cells, grid_over(gpu_, work.items()), work, device_weights, results,
             drawn);
    });
    job_.copy(samplers.data(), results, samplers.size_bytes());
    job_.copy(samples.keys, drawn.keys, keys.bytes());
    job_.copy(samples.weights, drawn.weights, key_weights.bytes());
  }

  void fetch(const Matrix& matrix, size_t column, Range rows, void* out) override {
    if (matrix.device) wait_for_producer(gpu_, *matrix.device);
    const auto bytes = static_cast<uint32_t>(cell_bytes(matrix.type));
    const Buffer gathered(job_, Space::device, rows.size() * bytes);
    const char* first = static_cast<const char*>(matrix.column(column).data) +
                        static_cast<ptrdiff_t>(rows.begin) * matrix.row_stride;
    launch(gpu_, gather_column, grid_over(gpu_, gathered.bytes()), first, matrix.row_stride, bytes,
           rows.size(), gathered.data<char>());
    job_.copy(out, gathered.data(), gathered.bytes());
  }

  void encode(Encoding& encoding) override { encode_on_device(encoding); }

  void read_values(const TableReader& reader, double* out) override {
    const size_t all_rows = reader.table().rows;
    if (reader.table().device) {
      DevicePass(job_, reader).run([&](const Stripes& work) {
        launch(gpu_, decode_cells, grid_over(gpu_, work.cells.rows * work.channels), work.cells,
               work.channels, all_rows, out + work.first_row);
      });
      return;
    }
    send_values(reader, out);
  }

 private:
  // Rows are decoded into one half of a pinned block while the other crosses. A kernel then puts
  // them in their columns.
  void send_values(const TableReader& reader, double* out) {
    const size_t all_rows = reader.table().rows;
    const size_t channels = reader.channels();
    if (all_rows == 0 || channels == 0) return;
    const size_t height = raw_value_rows(all_rows, channels);
    const Buffer pinned(job_, Space::pinned, 2 * height * channels * sizeof(double));
    const Buffer landed(job_, Space::device, pinned.bytes());
    DoubleBuffer turns(gpu_);
    for_each_batch(reader.table(), [&](const Batch& batch, size_t first_row) {
      const BatchReader cells(reader, batch, job_.budget);
      for (size_t begin = 0; begin < cells.rows(); begin += height) {
        const Range rows{begin, std::min(cells.rows(), begin + height)};
        const size_t half = turns.next_turn() * height * channels;
        decode_rows(job_, cells, rows, channels, pinned.data<double>() + half);
        turns.send(landed.data<double>() + half, pinned.data<double>() + half,
                   rows.size() * channels * sizeof(double));
        turns.deliver();
        const DeviceCells decoded{{.data = landed.data<double>() + half}, rows.size()};
        launch(gpu_, decode_cells, grid_over(gpu_, rows.size() * channels), decoded,
               static_cast<uint32_t>(channels), all_rows, out + first_row + begin);
      }
    });
    gpu_.wait();
  }

  Job& job_;
  Gpu& gpu_;
  std::unique_ptr<Scanner> host_;
};

}  // namespace

std::unique_ptr<Scanner> make_scanner(Job& job) { return std::make_unique<CudaScanner>(job); }

}  // namespace leanboost::cuda
