#include "platform/limits.h"

#include <sched.h>
#include <sys/resource.h>

#include <algorithm>
#include <thread>

#include "platform/file.h"
#include "base/text.h"
#include "base/units.h"

namespace blobcheck::platform {
namespace {

std::string setting_in(const std::string& folder, std::string_view name) {
  return std::string(trimmed(read_if_possible(join_path(folder, name), 64 * kKiB).value_or("")));
}

std::optional<std::size_t> quota_in(const std::string& cgroup, bool unified) {
  const std::string both = unified ? setting_in(cgroup, "cpu.max")
                                   : setting_in(cgroup, "cpu.cfs_quota_us") + ' ' +
                                         setting_in(cgroup, "cpu.cfs_period_us");
  const auto words = split(both, ' ');
  const auto quota = parse_count(words.front());  // "max" and "-1" mean none.
  const auto period = parse_count(words.back());
  if (!quota || !period || *period == 0) {
    return std::nullopt;
  }
  return std::max<std::size_t>(1, (*quota + *period - 1) / *period);
}

}  // namespace

std::optional<std::size_t> cgroup_cpu_quota(const std::string& system_root) {
  std::optional<std::size_t> tightest;
  const std::string memberships = setting_in(system_root, "proc/self/cgroup");
  for (const std::string_view line : split(memberships, '\n')) {
    const auto fields = split(line, ':');
    if (fields.size() < 3) {
      continue;
    }
    const auto controllers = split(fields[1], ',');
    const bool unified = fields[1].empty();
    if (!unified && std::find(controllers.begin(), controllers.end(), "cpu") == controllers.end()) {
      continue;
    }
    const std::string mount =
        join_path(system_root, unified ? "sys/fs/cgroup" : "sys/fs/cgroup/cpu");
    for (std::string group(line.substr(fields[0].size() + fields[1].size() + 2));;
         group = parent_of(group)) {
      if (const auto quota = quota_in(mount + group, unified)) {
        tightest = std::min(*quota, tightest.value_or(*quota));
      }
      if (group.size() <= 1) {
        break;
      }
    }
  }
  return tightest;
}

std::size_t usable_cpus() {
  cpu_set_t mask;
  const std::size_t cpus = sched_getaffinity(0, sizeof mask, &mask) == 0
                               ? static_cast<std::size_t>(CPU_COUNT(&mask))
                               : std::thread::hardware_concurrency();
  return std::max<std::size_t>(1, std::min(cpus, cgroup_cpu_quota("/").value_or(cpus)));
}

std::size_t open_file_limit() {
  rlimit limit{};
  return getrlimit(RLIMIT_NOFILE, &limit) == 0 ? limit.rlim_cur : 1024;
}

}  // namespace blobcheck::platform
