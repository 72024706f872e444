#include "platform/cgroup.hpp"

#include <algorithm>
#include <climits>
#include <fstream>
#include <vector>

#include "base/portable.hpp"

namespace leanboost {
namespace {

// The folders, each ending in a slash, of the process's groups and of their ancestors.
std::vector<std::string> group_folders(const CgroupFiles& files, const std::string& controller) {
  std::vector<std::string> folders;
  std::ifstream membership(files.membership);
  for (std::string id, controllers, path; std::getline(membership, id, ':') &&
                                          std::getline(membership, controllers, ':') &&
                                          std::getline(membership, path);) {
    const bool unified = controllers.empty();
    if (!unified && ("," + controllers + ",").find("," + controller + ",") == std::string::npos) {
      continue;
    }
    const std::string root = unified ? files.mount : files.mount + "/" + controllers;
    if (!path.ends_with('/')) path += '/';
    for (size_t at = path.find('/'); at != std::string::npos; at = path.find('/', at + 1)) {
      folders.push_back(root + path.substr(0, at + 1));
    }
  }
  return folders;
}

// Zero or less for a file that is missing or says "max".
int64_t read_number(const std::string& path, int position = 0) {
  std::ifstream file(path);
  int64_t number = 0;
  for (int i = 0; i <= position; ++i) file >> number;
  return file ? number : 0;
}

}  // namespace

int cgroup_cpu_quota(const CgroupFiles& files) {
  int64_t least = INT_MAX;
  const auto apply = [&least](int64_t quota, int64_t period) {
    if (quota > 0 && period > 0) least = std::min(least, divide_up(quota, period));
  };
  for (const std::string& folder : group_folders(files, "cpu")) {
    apply(read_number(folder + "cpu.max"), read_number(folder + "cpu.max", 1));
    apply(read_number(folder + "cpu.cfs_quota_us"), read_number(folder + "cpu.cfs_period_us"));
  }
  return static_cast<int>(least);
}

uint64_t cgroup_free_bytes(const CgroupFiles& files) {
  uint64_t least = UINT64_MAX;
  for (const std::string& folder : group_folders(files, "memory")) {
    const auto apply = [&](const char* limit_file, const char* used_file, const std::string& tag) {
      const int64_t limit = read_number(folder + limit_file);
      if (limit <= 0 || limit > int64_t{1} << 62) return;
      const uint64_t cached = read_statistic(folder + "memory.stat", tag + "inactive_file", 0) +
                              read_statistic(folder + "memory.stat", tag + "active_file", 0);
      const int64_t used = read_number(folder + used_file) - static_cast<int64_t>(cached);
      least = std::min<uint64_t>(least, limit - std::clamp<int64_t>(used, 0, limit));
    };
    apply("memory.max", "memory.current", "");
    apply("memory.limit_in_bytes", "memory.usage_in_bytes", "total_");
  }
  return least;
}

uint64_t read_statistic(const std::string& path, const std::string& key, uint64_t absent) {
  std::ifstream file(path);
  uint64_t number = 0;
  for (std::string name, rest; file >> name >> number; std::getline(file, rest)) {
    if (name == key) return number;
  }
  return absent;
}

}  // namespace leanboost
