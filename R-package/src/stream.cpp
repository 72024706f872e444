// Tables that R fetches anew for each pass, through the arrow package. See R/stream.R.
#include "table/stream.hpp"

#include "data.h"
#include "table/arrow_abi.hpp"

namespace leanboost::r {
namespace {

// Calls an R function that fills in an Arrow structure.
Rcpp::RObject export_into(const Rcpp::Function& function, void* structure) {
  const Rcpp::RObject address = R_MakeExternalPtr(structure, R_NilValue, R_NilValue);
  return function(address);
}

std::shared_ptr<const StreamSource> source_of(SEXP x) {
  const auto read = [start = Rcpp::Function(element(x, "start_pass"))](
                        const PassRequest& pass, FunctionRef<void(const Piece&)> visit) {
    const Rcpp::Function next_piece =
        start(strings(pass.columns), static_cast<double>(pass.bytes), string(pass.spill_dir));
    for (;;) {
      ArrowArrayStream stream{};
      const Rcpp::RObject facts = export_into(next_piece, &stream);
      if (Rf_isNull(facts) != 0) return;
      visit({&stream, utf8_strings(element(facts, "origin")).at(0),
             static_cast<uint64_t>(Rf_asReal(element(facts, "held_bytes")))});
    }
  };
  ArrowSchema schema{};
  export_into(element(x, "export_schema"), &schema);
  const std::unique_ptr<ArrowSchema, void (*)(ArrowSchema*)> exported(&schema, schema.release);
  const auto rows = static_cast<uint64_t>(Rf_asReal(element(x, "rows")));
  return std::make_shared<StreamSource>(schema, rows, read, false,
                                        utf8_strings(element(x, "spelt")));
}

StoredTargets stored_targets(SEXP stored) {
  const auto all = [&](const char* name) { return utf8_strings(element(stored, name)); };
  const auto one = [&](const char* name) {
    const std::vector<std::string> names = all(name);
    return names.empty() ? std::nullopt : std::optional(names[0]);
  };
  const auto flag = [&](const char* name) { return Rf_asLogical(element(stored, name)) == TRUE; };
  return {.labels = all("label"),
          .bounds = flag("bounds"),
          .weights = one("weight"),
          .base_margin = all("base_margin"),
          .query_ids = one("qid"),
          .offset = all("offset"),
          .holdout_groups = one("holdout_groups")};
}

}  // namespace

std::shared_ptr<const Table> streamed_table(SEXP x) {
  const Rcpp::NumericVector bytes = element(x, "read_ahead");
  auto table = std::make_shared<StreamedTable>(
      source_of(x), utf8_strings(element(x, "features")), stored_targets(element(x, "stored")),
      ReadAhead{static_cast<uint64_t>(bytes.at(0)), static_cast<uint64_t>(bytes.at(1))});
  table->names = utf8_strings(element(x, "names"));
  return table;
}

}  // namespace leanboost::r
