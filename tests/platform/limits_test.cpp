#include "platform/limits.h"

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
    const std::string folder = std::string("sys/fs/cgroup/cpu/") + group;
    root.write(folder + "/cpu.cfs_quota_us", quota);
    root.write(folder + "/cpu.cfs_period_us", "100000\n");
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

}  // namespace
}  // namespace blobcheck::platform
