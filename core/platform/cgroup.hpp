// What the process's control group, or one above it, allows. Versions 1 and 2.
#pragma once
#include <cstdint>
#include <string>

namespace leanboost {

struct CgroupFiles {
  std::string membership = "/proc/self/cgroup";
  std::string mount = "/sys/fs/cgroup";
};

// Whole processors, rounded up; INT_MAX without a quota.
int cgroup_cpu_quota(const CgroupFiles& files = {});

// The limit less what is in use, not counting cached files; UINT64_MAX without a limit.
uint64_t cgroup_free_bytes(const CgroupFiles& files = {});

// The number after `key` in a file of "key number" lines, such as /proc/meminfo; else `absent`.
uint64_t read_statistic(const std::string& path, const std::string& key, uint64_t absent);

}  // namespace leanboost
