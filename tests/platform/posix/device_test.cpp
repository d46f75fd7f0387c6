#include "platform/device.h"

#include "platform/linux/device_traits.h"
#include "support/scratch.h"
#include "support/testing.h"

namespace blobcheck::platform {
namespace {

struct Sysfs : test::Scratch {
  Sysfs() {
    add("sda", "1", "ATA");
    add("sdb", "0", "ATA");
    add("sdc", "1", "QEMU    ");
    add("vda", "1", "0x1af4");
    add("dm-0", "1", "");
  }
  void add(const std::string& name, const std::string& rotational, const std::string& maker) const {
    write(name + "/queue/rotational", rotational + '\n');
    write(name + "/device/vendor", maker + '\n');
    write(name + "/" + name + "1/partition", "1\n");
    make_directory(name + "/slaves");
  }
};

TEST_CASE_FIXTURE(Sysfs, "a hard disk rotates, and so does its partition") {
  link("8:1", "sda/sda1");
  CHECK(really_rotates(path("sda")));
  CHECK(really_rotates(path("8:1")));
}

TEST_CASE_FIXTURE(Sysfs, "an SSD, a virtual disk and an unknown device do not rotate") {
  for (const char* name : {"sdb", "sdb/sdb1", "sdc", "vda", "absent"}) {
    CHECK_FALSE(really_rotates(path(name)));
  }
}

TEST_CASE_FIXTURE(Sysfs, "a mapped device rotates only if a disk under it does") {
  link("dm-0/slaves/vda1", "../../vda/vda1");
  CHECK_FALSE(really_rotates(path("dm-0")));
  link("dm-0/slaves/sda1", "../../sda/sda1");
  CHECK(really_rotates(path("dm-0")));
}

TEST_CASE_FIXTURE(Sysfs, "a file system that cannot be asked counts as remote") {
  CHECK(device_under(path("absent"), 0).is_remote);
  CHECK_FALSE(device_under("/proc", 0).is_remote);
}

TEST_CASE("memory and images hide changes, ZFS caches direct reads, and ext4 does neither") {
  for (const std::uint32_t magic : {0x01021994U, 0x858458f6U, 0x73717368U, 0xe0f5e1e2U, 0x9660U}) {
    CHECK(device_of_type(magic).hides_changes);
  }
  CHECK(device_of_type(0x2fc12fc1).caches_direct_reads);
  CHECK_FALSE(device_of_type(0x2fc12fc1).hides_changes);
  CHECK_FALSE(device_of_type(0xef53).hides_changes);
  CHECK_FALSE(device_of_type(0xef53).caches_direct_reads);
}

TEST_CASE("under an overlay, only a file with a birth time and extents shows its changes") {
  CHECK(hides_changes({.is_under_overlay = true, .has_birth_time = true}));
  CHECK(hides_changes({.is_under_overlay = true, .has_extent_map = true}));
  CHECK_FALSE(
      hides_changes({.is_under_overlay = true, .has_birth_time = true, .has_extent_map = true}));
  CHECK_FALSE(hides_changes({}));
}

TEST_CASE("a ctime of whole seconds is trusted only on an old file system that is writable") {
  CHECK(hides_changes({.is_read_only = true, .has_whole_second_ctime = true}));
  CHECK(hides_changes({.has_birth_time = true, .has_whole_second_ctime = true}));
  CHECK_FALSE(hides_changes({.has_whole_second_ctime = true}));
  CHECK_FALSE(hides_changes({.is_read_only = true, .has_birth_time = true}));
}

TEST_CASE_FIXTURE(Sysfs, "a file that cannot be asked may hide changes") {
  CHECK(file_hides_changes(path("absent")));
}

}  // namespace
}  // namespace blobcheck::platform
