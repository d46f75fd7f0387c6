#include <sched.h>

#include <algorithm>
#include <thread>

#include "base/text.h"
#include "base/units.h"
#include "platform/file.h"
#include "platform/limits.h"
#include "platform/linux/cgroups.h"

namespace blobcheck::platform {
namespace {

std::string setting_in(const Path& directory, const char* name) {
  return std::string(trimmed(read_if_possible(directory / name, 64 * kKiB).value_or("")));
}

std::optional<std::size_t> quota_in(const Path& cgroup, bool unified) {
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

std::optional<std::size_t> cgroup_cpu_quota(const Path& system_root) {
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
    const Path mount = system_root / (unified ? "sys/fs/cgroup" : "sys/fs/cgroup/cpu");
    const std::string own_group(line.substr(fields[0].size() + fields[1].size() + 2));
    for (Path group = own_group; !group.empty(); group = group.parent_path()) {
      if (const auto quota = quota_in(mount / group.relative_path(), unified)) {
        tightest = std::min(*quota, tightest.value_or(*quota));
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

}  // namespace blobcheck::platform
