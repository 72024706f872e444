#include "cluster/row_share.hpp"

#include <algorithm>
#include <numeric>

#include "base/error.hpp"
#include "base/limits.hpp"
#include "cluster/cluster.hpp"

namespace leanboost {
namespace {

// For each place, and one more, the sum of count(partition) over all earlier places.
std::vector<uint64_t> counts_before(const Job& job, const RowShare& row_share,
                                    FunctionRef<uint64_t(const OwnPartition&)> count) {
  std::vector<uint64_t> counts(size_t{row_share.places} + 1);
  for (const OwnPartition& partition : row_share.own) {
    counts[partition.place + 1] = count(partition);
  }
  reduce_cells<uint64_t>(job, counts);
  std::partial_sum(counts.begin(), counts.end(), counts.begin());
  return counts;
}

}  // namespace

RowShare find_row_share(const Job& job, std::span<const Partition> partitions, uint64_t rows) {
  if (!job.cluster) return {{{.end = rows}}, 1, rows};
  RowShare row_share;
  uint64_t places = 0;
  uint64_t end = 0;
  for (const Partition& partition : partitions) {
    if (partition.place < places || partition.place >= kMaxPartitions) {
      throw InvalidArgument(concat("a worker's partitions must ascend, and there may be ",
                                   kMaxPartitions, " in all"));
    }
    places = partition.place + 1;
    row_share.own.push_back({partition.place, end, end + partition.rows});
    end += partition.rows;
  }
  if (end != rows) {
    throw InvalidArgument(concat("a worker's partitions hold ", end, " rows, not its ", rows));
  }
  row_share.places = static_cast<uint32_t>(largest_of(job, places));
  const auto holders =
      counts_before(job, row_share, [](const OwnPartition&) -> uint64_t { return 1; });
  for (uint32_t place = 0; place < row_share.places; ++place) {
    if (holders[place + 1] == place + 1) continue;
    throw InvalidArgument(concat("partition ", place, " is not on exactly one worker"));
  }
  const auto before =
      counts_before(job, row_share, [](const OwnPartition& own) { return own.end - own.begin; });
  for (OwnPartition& partition : row_share.own) partition.first_of_all = before[partition.place];
  row_share.all_rows = before.back();
  if (row_share.all_rows > kMaxClusterRows) {
    throw InvalidArgument(concat("the workers have ", row_share.all_rows,
                                 " rows in all; the limit is ", kMaxClusterRows));
  }
  return row_share;
}

void rank_rows(const Job& job, const RowShare& row_share, const float* weights, uint32_t* ranks) {
  const auto before = counts_before(job, row_share, [&](const OwnPartition& partition) -> uint64_t {
    uint32_t rank = 0;
    for (uint64_t row = partition.begin; row < partition.end; ++row) {
      ranks[row] = rank;
      rank += weights == nullptr || weights[row] > 0 ? 1 : 0;
    }
    return rank;
  });
  for (const OwnPartition& partition : row_share.own) {
    const auto first = static_cast<uint32_t>(before[partition.place]);
    for (uint64_t row = partition.begin; first != 0 && row < partition.end; ++row) {
      ranks[row] += first;
    }
  }
}

void in_row_order(const Job& job, const RowShare& row_share, std::span<uint64_t> state,
                  FunctionRef<void(const OwnPartition&)> visit) {
  auto next = row_share.own.begin();
  for (uint32_t place = 0; place < row_share.places; ++place) {
    if (next != row_share.own.end() && next->place == place) {
      visit(*next++);
    } else {
      std::ranges::fill(state, 0);
    }
    reduce_cells(job, state);
  }
}

void gather_rows(const Job& job, const RowShare& row_share, const void* own, uint64_t item_bytes,
                 void* all) {
  const auto take = [&](bool /*own*/, uint64_t offset, std::string_view record) {
    job.copy(static_cast<char*>(all) + offset, record.data(), record.size());
  };
  Sharing sharing(job, take);
  for (const OwnPartition& partition : row_share.own) {
    const char* from = static_cast<const char*>(own) + partition.begin * item_bytes;
    const uint64_t bytes = (partition.end - partition.begin) * item_bytes;
    for (uint64_t done = 0; done < bytes; done += sharing.room()) {
      const uint64_t count = std::min(sharing.room(), bytes - done);
      job.copy(sharing.append(partition.first_of_all * item_bytes + done, count), from + done,
               count);
    }
  }
  sharing.finish();
}

}  // namespace leanboost
