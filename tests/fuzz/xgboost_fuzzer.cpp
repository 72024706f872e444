// JSON reaches the importer as the same Document that UBJSON does.
#include "exchange/ubjson.hpp"
#include "importer_fuzzer.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  using namespace leanboost;
  test::try_import([&] { return from_xgboost(read_ubjson({data, size}), {}); });
  return 0;
}
