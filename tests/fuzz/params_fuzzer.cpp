// Any settings are refused with InvalidArgument, or have a canonical form that means the same.
#include <algorithm>

#include "base/error.hpp"
#include "check.hpp"
#include "params/roles.hpp"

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
  const Params again = parse_params(to_settings(params));
  check(to_settings(again) == to_settings(params), "canonical settings stay as they are");
  check(is_same(again, params), "canonical settings give the same values");
  const Settings stored = model_settings(params);
  check(model_settings(parse_params(stored)) == stored, "a model's settings can be read back");
  check(is_same(overlay(params, params), params), "settings laid over themselves change nothing");
}

}  // namespace
}  // namespace leanboost

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  leanboost::try_settings(leanboost::settings_from({data, size}));
  return 0;
}
