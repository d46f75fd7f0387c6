// Only the static Linux program has this. /etc/nsswitch.conf may name modules such as sss, systemd
// or mdns, and glibc would load them, and with them the host's other libc, which can crash.
// "files" and "dns" are built into glibc since 2.34.
#include <nss.h>

#include <initializer_list>

static_assert(__GLIBC_PREREQ(2, 34));

namespace blobcheck::platform {
namespace {

[[gnu::constructor]] void use_only_built_in_name_services() {
  __nss_configure_lookup("hosts", "files dns");
  for (const char* const database : {"passwd", "group", "initgroups", "services"}) {
    __nss_configure_lookup(database, "files");
  }
}

}  // namespace
}  // namespace blobcheck::platform
