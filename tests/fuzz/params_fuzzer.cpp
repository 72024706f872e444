// Any settings are refused with InvalidArgument, or have a canonical form that means the same.
#include <algorithm>

#include "base/error.hpp"
#include "check.hpp"
#include "params/params.hpp"

namespace leanboost {
namespace {

// Lines of name=value. A first byte above 127 stands for a name and its "=", so that one mutation
// can reach any parameter.
Settings settings_from(std::string_view text) {
  Settings settings;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    if (!line.empty() && static_cast<uint8_t>(line[0]) > 127) {
      const size_t row = static_cast<uint8_t>(line[0]) % parameter_table().size();
      settings.emplace_back(parameter_table()[row].name, line.substr(1));
    } else if (const size_t equals = line.find('='); equals != std::string_view::npos) {
      settings.emplace_back(line.substr(0, equals), line.substr(equals + 1));
    }
  }
  return settings;
}

void try_settings(const Settings& settings) {
  Params params;
  try {
    params = parse_params(settings);
  } catch (const InvalidArgument&) {
    return;
  }
  const Params again = parse_params(params.given);
  check(again.given == params.given, "canonical settings stay as they are");
  check(again.eval_metric == params.eval_metric && again.seed == params.seed &&
            again.quantile_alpha == params.quantile_alpha &&
            again.memory_limit == params.memory_limit &&
            again.monotone_constraints == params.monotone_constraints &&
            again.interaction_constraints == params.interaction_constraints,
        "canonical settings give the same values");
  const Settings stored = model_settings(params);
  check(model_settings(parse_params(stored)) == stored, "a model's settings can be read back");
  check(parse_params(merge_settings(params.given, settings)).given == params.given,
        "settings laid over themselves change nothing");
}

}  // namespace
}  // namespace leanboost

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  leanboost::try_settings(leanboost::settings_from({data, size}));
  return 0;
}
