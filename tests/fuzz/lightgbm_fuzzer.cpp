#include "importer_fuzzer.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  using namespace leanboost;
  ImportOptions options;
  if (lightgbm_frame_levels({data, size}).starts_with('['))
    options.frame_levels = {{"a", "b", "c"}};
  test::try_import([&] { return from_lightgbm({data, size}, options); });
  return 0;
}
