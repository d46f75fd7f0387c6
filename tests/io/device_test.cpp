#include "io/device.h"

#include "support/scratch.h"
#include "support/testing.h"

namespace blobcheck::io {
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
    make_folder(name + "/slaves");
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

}  // namespace
}  // namespace blobcheck::io
