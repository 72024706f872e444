// Harrell's concordance: among pairs in which one row's event is known to come first, the share in
// which the model ranks that row as the riskier, with tied scores counting half.
#pragma once
#include "memory/arena.hpp"
#include "table/targets.hpp"

namespace leanboost::loss {

// On the host, since the count is one pass in order of time.
struct ConcordanceScratch {
  struct Row {
    double time;
    double risk;  // and then its rank
    float weight;
    bool event;
  };

  ConcordanceScratch() = default;
  ConcordanceScratch(Arena& arena, uint64_t rows)
      : rows(arena.take<Row>(Space::host, "concordance", rows)),
        sums(arena.take<double>(Space::host, "concordance", rows + 1)) {}

  Row* rows = nullptr;
  double* sums = nullptr;
};

// The targets and margins are in the job's space. Cox's labels are signed times, and its margins
// risks. Otherwise they are bounds and log times, and an interval is censored at its start.
// NaN if no pair can be compared.
double concordance(const Job& job, const ConcordanceScratch& scratch, const TargetView& targets,
                   const double* margins, bool cox);

}  // namespace leanboost::loss
