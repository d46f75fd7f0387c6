#include "io/device.h"

#include <fmt/core.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <array>

#include "io/error.h"
#include "io/file.h"
#include "io/folder.h"
#include "io/paths.h"
#include "model/text.h"
#include "model/units.h"

namespace blobcheck::io {
namespace {

constexpr std::uint32_t kBtrfsMagic = 0x9123683e;

// The magic numbers of statfs(2).
constexpr std::array<std::uint32_t, 16> kRemoteFileSystems{
    0x6969,      // NFS
    0x517b,      // SMB
    0xff534d42,  // CIFS
    0xfe534d42,  // SMB2
    0x65735546,  // FUSE, and virtiofs on it
    0x01021997,  // 9p
    0x00c36400,  // Ceph
    0x0bd00bd0,  // Lustre
    0x47504653,  // GPFS
    0x19830326,  // BeeGFS
    0x5346414f,  // OpenAFS
    0x6b414653,  // kAFS
    0x01161970,  // GFS2
    0x7461636f,  // OCFS2
    0x73757245,  // Coda
    0x786f4256,  // VirtualBox's shared folders
};

constexpr std::array<std::string_view, 12> kVirtualDiskMakers{
    "qemu",   "vmware", "vbox", "msft",   "virtual", "google",
    "amazon", "xen",    "lio-", "oracle", "nutanix", "red hat"};

std::string sysfs_value(const std::string& folder, std::string_view name) {
  return lower_case(trimmed(read_if_possible(join_path(folder, name), 64 * kKiB).value_or("")));
}

// A btrfs file has a made-up device number, so ask the mount table for a real device.
std::string sysfs_folder_of_mount(const std::string& path) {
  const std::string table = read_if_possible("/proc/self/mounts", 16 * kMiB).value_or("");
  const std::string resolved = resolved_path(path);
  std::string source;
  std::size_t longest = 0;
  for (const std::string_view line : split(table, '\n')) {
    const auto fields = split(line, ' ');
    if (fields.size() > 2 && fields[1].size() >= longest &&
        path_below(std::string(fields[1]), resolved)) {
      source = fields[0];
      longest = fields[1].size();
    }
  }
  return "/sys/class/block/" + base_name(resolved_path(source));
}

}  // namespace

bool really_rotates(const std::string& sysfs_folder) {
  std::string disk = resolved_path(sysfs_folder);
  if (is_regular_file(disk + "/partition")) {
    disk = parent_of(disk);
  }
  if (sysfs_value(disk, "queue/rotational") != "1") {
    return false;
  }
  // LVM, dm-crypt and RAID are whatever lies under them.
  if (is_folder(disk + "/slaves")) {
    if (const auto members = Folder::open(disk + "/slaves").list(); !members.empty()) {
      return std::any_of(members.begin(), members.end(), [&](const Entry& member) {
        return really_rotates(disk + "/slaves/" + member.name);
      });
    }
  }
  const std::string name = base_name(disk);
  const std::string maker = sysfs_value(disk, "device/vendor") + sysfs_value(disk, "device/model");
  return (name.starts_with("sd") || name.starts_with("sr")) &&
         std::none_of(kVirtualDiskMakers.begin(), kVirtualDiskMakers.end(),
                      [&](std::string_view word) { return maker.find(word) != std::string::npos; });
}

Device device_under(const std::string& path, std::uint64_t device_number) {
  struct statfs file_system {};
  if (uninterrupted([&] { return statfs(path.c_str(), &file_system); }) != 0) {
    return {.is_remote = true};  // Unknown, so vouch for nothing.
  }
  const auto magic = static_cast<std::uint32_t>(file_system.f_type);
  Device device{.is_remote = std::find(kRemoteFileSystems.begin(), kRemoteFileSystems.end(),
                                       magic) != kRemoteFileSystems.end()};
  try {
    device.rotates = really_rotates(
        magic == kBtrfsMagic
            ? sysfs_folder_of_mount(path)
            : fmt::format("/sys/dev/block/{}:{}", major(device_number), minor(device_number)));
  } catch (const Error&) {
    device.rotates = false;  // A sandbox may hide sysfs, which only costs time.
  }
  return device;
}

}  // namespace blobcheck::io
