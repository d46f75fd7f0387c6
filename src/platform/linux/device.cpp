#include "platform/device.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/fiemap.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "base/store_path.h"
#include "base/text.h"
#include "base/units.h"
#include "platform/directory.h"
#include "platform/file.h"
#include "platform/linux/device_traits.h"
#include "platform/paths.h"
#include "platform/posix/calls.h"

namespace blobcheck::platform {
namespace {

constexpr std::uint32_t kBtrfsMagic = 0x9123683e;
constexpr std::uint32_t kOverlayMagic = 0x794c7630;
// It ignores O_DIRECT before 2.3. Later ones still do for a mapped file, or if a property says so.
constexpr std::uint32_t kZfsMagic = 0x2fc12fc1;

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
    0x786f4256,  // VirtualBox's shared directories
};

constexpr std::array<std::uint32_t, 9> kMemoryAndImageFileSystems{
    0x01021994,  // tmpfs
    0x858458f6,  // ramfs
    0x958458f6,  // hugetlbfs
    0x73717368,  // squashfs
    0xe0f5e1e2,  // EROFS
    0x9660,      // ISO 9660
    0x15013346,  // UDF
    0x28cd3d45,  // cramfs
    0x7275,      // romfs
};

constexpr std::array<std::string_view, 12> kVirtualDiskMakers{
    "qemu",   "vmware", "vbox", "msft",   "virtual", "google",
    "amazon", "xen",    "lio-", "oracle", "nutanix", "red hat"};

std::string sysfs_value(const Path& directory, const char* name) {
  return lower_case(trimmed(read_if_possible(directory / name, 64 * kKiB).value_or("")));
}

// A btrfs file has a made-up device number, so ask the mount table for a real device.
Path sysfs_directory_of_mount(const Path& path) {
  const std::string table = read_if_possible("/proc/self/mounts", 16 * kMiB).value_or("");
  const Path resolved = resolved_path(path);
  std::string source;
  std::size_t longest = 0;
  for (const std::string_view line : split(table, '\n')) {
    const auto fields = split(line, ' ');
    if (fields.size() > 2 && fields[1].size() >= longest &&
        StorePath::within(std::string(fields[1]), resolved)) {
      source = fields[0];
      longest = fields[1].size();
    }
  }
  return "/sys/class/block" / resolved_path(source).filename();
}

bool has_extent_map(const Path& path) {
  try {
    const File file = File::open_to_read(path);
    fiemap request;                            // With no room for extents, it only counts them.
    std::memset(&request, 0, sizeof request);  // Clang refuses to initialise its empty array.
    request.fm_length = 1;
    fiemap* const answer = &request;  // Its flexible array keeps it out of a lambda.
    return uninterrupted([&] { return ioctl(descriptor_of(file), FS_IOC_FIEMAP, answer); }) == 0;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

bool really_rotates(const Path& sysfs_directory) {
  Path disk = resolved_path(sysfs_directory);
  if (platform::is_regular_file(disk / "partition")) {
    disk = disk.parent_path();
  }
  if (sysfs_value(disk, "queue/rotational") != "1") {
    return false;
  }
  // LVM, dm-crypt and RAID are whatever lies under them.
  if (is_directory(disk / "slaves")) {
    if (const auto members = Directory::open(disk / "slaves").list(); !members.empty()) {
      return std::any_of(members.begin(), members.end(), [&](const Entry& member) {
        return really_rotates(disk / "slaves" / member.name);
      });
    }
  }
  const std::string name = disk.filename().string();
  const std::string maker = sysfs_value(disk, "device/vendor") + sysfs_value(disk, "device/model");
  return (name.starts_with("sd") || name.starts_with("sr")) &&
         std::none_of(kVirtualDiskMakers.begin(), kVirtualDiskMakers.end(),
                      [&](std::string_view word) { return maker.find(word) != std::string::npos; });
}

Device device_of_type(std::uint32_t magic) {
  const auto is_among = [&](const auto& magics) {
    return std::find(magics.begin(), magics.end(), magic) != magics.end();
  };
  return {.is_remote = is_among(kRemoteFileSystems),
          .hides_changes = is_among(kMemoryAndImageFileSystems),
          .caches_direct_reads = magic == kZfsMagic};
}

Device device_under(const Path& path, std::uint64_t device_number) {
  struct statfs file_system {};
  if (uninterrupted([&] { return statfs(path.c_str(), &file_system); }) != 0) {
    return {.is_remote = true};  // Unknown, so trust no stamp.
  }
  const auto magic = static_cast<std::uint32_t>(file_system.f_type);
  Device device = device_of_type(magic);
  try {
    device.rotates = really_rotates(
        magic == kBtrfsMagic
            ? sysfs_directory_of_mount(path)
            : fmt::format("/sys/dev/block/{}:{}", major(device_number), minor(device_number)));
  } catch (const Error&) {
    device.rotates = false;  // A sandbox may hide sysfs, which only costs time.
  }
  return device;
}

bool hides_changes(const FileTraits& traits) {
  // Images keep no birth times, and memory has no extents. ext4, XFS and Btrfs have both.
  if (traits.is_under_overlay && !(traits.has_birth_time && traits.has_extent_map)) {
    return true;
  }
  // A program that builds images set that time, unless the file system is too old for finer ones.
  return traits.has_whole_second_ctime && (traits.has_birth_time || traits.is_read_only);
}

bool file_hides_changes(const Path& path) {
  struct statfs file_system {};
  struct statx status {};
  if (uninterrupted([&] { return statfs(path.c_str(), &file_system); }) != 0 ||
      uninterrupted([&] {
        return statx(AT_FDCWD, path.c_str(), 0, STATX_CTIME | STATX_BTIME, &status);
      }) != 0) {
    return true;
  }
  const bool is_under_overlay = static_cast<std::uint32_t>(file_system.f_type) == kOverlayMagic;
  return hides_changes({.is_under_overlay = is_under_overlay,
                        .is_read_only = (file_system.f_flags & ST_RDONLY) != 0,
                        .has_birth_time = (status.stx_mask & STATX_BTIME) != 0,
                        .has_whole_second_ctime = status.stx_ctime.tv_nsec == 0,
                        .has_extent_map = is_under_overlay && has_extent_map(path)});
}

}  // namespace blobcheck::platform
