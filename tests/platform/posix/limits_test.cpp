#include "platform/limits.h"

#include "base/units.h"
#include "platform/linux/cgroups.h"
#include "platform/posix/child_process.h"
#include "support/scratch.h"
#include "support/testing.h"

namespace blobcheck::platform {
namespace {

TEST_CASE("the quota is the tightest on the way up from this cgroup, rounded up") {
  const test::Scratch root;
  root.write("proc/self/cgroup", "0::/a/b:c\n");
  root.write("sys/fs/cgroup/a/b:c/cpu.max", "800000 100000\n");
  root.write("sys/fs/cgroup/other/cpu.max", "100000 100000\n");
  CHECK(cgroup_cpu_quota(root.path()) == 8);
  root.write("sys/fs/cgroup/a/cpu.max", "250000 100000\n");
  CHECK(cgroup_cpu_quota(root.path()) == 3);
  root.write("sys/fs/cgroup/cpu.max", "1000 100000\n");
  CHECK(cgroup_cpu_quota(root.path()) == 1);
}

TEST_CASE("under cgroup v1, the quota is that of the cpu controller's group") {
  const test::Scratch root;
  root.write("proc/self/cgroup", "5:cpuset:/tight\n4:cpu,cpuacct:/mine\n");
  for (const auto& [group, quota] : {std::pair("tight", "100000\n"), {"mine", "400000\n"}}) {
    const std::string directory = std::string("sys/fs/cgroup/cpu/") + group;
    root.write(directory + "/cpu.cfs_quota_us", quota);
    root.write(directory + "/cpu.cfs_period_us", "100000\n");
  }
  CHECK(cgroup_cpu_quota(root.path()) == 4);
}

TEST_CASE("absent, unlimited and senseless settings give no quota") {
  const test::Scratch root;
  CHECK_FALSE(cgroup_cpu_quota(root.path()));
  root.write("proc/self/cgroup", "0::/\n");
  for (const char* setting : {"max 100000\n", "-1 100000\n", "100000 0\n", ""}) {
    root.write("sys/fs/cgroup/cpu.max", setting);
    CHECK_FALSE(cgroup_cpu_quota(root.path()));
  }
}

TEST_CASE("threads get a quarter of a limit on memory, and there is always room for one") {
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    const auto threads_under = [&](rlim_t bytes) {
      return test::fate_of([&] {
        const rlimit limit{bytes, bytes};
        setrlimit(resource, &limit);
        return static_cast<int>(std::min<std::size_t>(threads_that_fit(), 90));
      });
    };
    CHECK(threads_under(100 * kMiB) == 1);
    CHECK(threads_under(4 * kGiB) >= 8);
    CHECK(threads_under(4 * kGiB) < 16);
    CHECK(threads_under(RLIM_INFINITY) == 90);
  }
}

}  // namespace
}  // namespace blobcheck::platform
