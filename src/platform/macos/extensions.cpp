#include "platform/posix/extensions.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/acl.h>
#include <sys/file.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <tuple>

#include "platform/file_system_probe.h"
#include "platform/posix/calls.h"
#include "platform/posix/directory_stream.h"
#include "platform/process.h"

namespace blobcheck::platform {

bool can_grow_to(const File& file, std::uint64_t size) {
  struct statfs volume {};
  return size <= UINT32_MAX || fstatfs(descriptor_of(file), &volume) != 0 ||
         std::string_view(static_cast<const char*>(volume.f_fstypename)) != "msdos";
}

FileIdentity identity_from(const struct stat& status) {
  return {status.st_ino, static_cast<std::uint64_t>(status.st_size),
          nanoseconds_of(status.st_mtimespec), nanoseconds_of(status.st_ctimespec)};
}

std::optional<std::uint64_t> random_bits() {
  std::uint64_t bits = 0;
  arc4random_buf(&bits, sizeof bits);
  return bits;
}

// For a bare name, dlopen would also look in the current directory.
std::string library_file_name(std::string_view name, int version) {
  return fmt::format("/usr/lib/lib{}.{}.dylib", name, version);
}

Path usual_state_directory_in(const Path& home) {
  return home / "Library" / "Application Support";
}

Path system_state_directory() {
  return usual_state_directory_in("/");
}

// Whatever would fill a file or a directory that has SF_DATALESS then fails with EDEADLK. Unlike a
// look at that flag, this covers lookups, mappings, clones, and a file evicted while it is open.
void forbid_downloads_of_placeholders() {
  setiopolicy_np(IOPOL_TYPE_VFS_MATERIALIZE_DATALESS_FILES, IOPOL_SCOPE_PROCESS,
                 IOPOL_MATERIALIZE_DATALESS_FILES_OFF);
}

std::vector<Entry> read_entries(const File& directory) {
  std::vector<Entry> entries;
  for (NumberedEntry& numbered : read_numbered_entries(directory)) {
    entries.push_back(std::move(numbered.entry));
  }
  return entries;
}

int rename_unless_taken(int directory, const char* name, int new_directory, const char* new_name) {
  const int status = renameatx_np(directory, name, new_directory, new_name, RENAME_EXCL);
  if (status != 0 && is_unsupported(errno)) {
    errno = EINVAL;
  }
  return status;
}

void set_owner_of_link(int directory, const char* name, std::uint32_t user, std::uint32_t group) {
  const File link =
      adopt(openat(directory, name, O_RDONLY | O_SYMLINK | O_NONBLOCK | O_NOCTTY | O_CLOEXEC), {});
  if (struct stat status{};
      fstat(descriptor_of(link), &status) == 0 && S_ISLNK(status.st_mode) && status.st_nlink == 1) {
    std::ignore = fchown(descriptor_of(link), user, group);
  }
}

bool has_access_list(int descriptor) {
  const acl_t list = acl_get_fd_np(descriptor, ACL_TYPE_EXTENDED);
  if (list == nullptr) {
    return false;
  }
  acl_free(list);
  return true;
}

// fstatvfs counts blocks in 32 bits here.
std::optional<std::uint64_t> free_space_of(int descriptor) {
  struct statfs space {};
  if (fstatfs(descriptor, &space) != 0 || space.f_blocks == 0) {
    return std::nullopt;
  }
  return space.f_bavail * space.f_bsize;
}

std::uint64_t mount_id_of(const Path& /*directory*/) {
  return 0;
}

// Here it is one kind of lock with those of fcntl(2), and goes to a file server as they do.
int lock_whole_file(int descriptor) {
  return flock(descriptor, LOCK_EX | LOCK_NB);
}

}  // namespace blobcheck::platform
