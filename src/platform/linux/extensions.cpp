#include "platform/posix/extensions.h"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/uio.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstring>
#include <tuple>

#include "platform/disk.h"
#include "platform/file_system_probe.h"
#include "platform/posix/calls.h"
#include "platform/process.h"
#include "platform/syncing.h"

namespace blobcheck::platform {

const char* errno_name(int code) {
  return strerrorname_np(code);
}

FileIdentity identity_from(const struct stat& status) {
  return {status.st_ino, static_cast<std::uint64_t>(status.st_size), nanoseconds_of(status.st_mtim),
          nanoseconds_of(status.st_ctim)};
}

std::optional<std::uint64_t> random_bits() {
  std::uint64_t bits = 0;
  if (getrandom(&bits, sizeof bits, GRND_NONBLOCK) != sizeof bits) {
    return std::nullopt;
  }
  return bits;
}

std::string library_file_name(std::string_view name, int version) {
  return fmt::format("lib{}.so.{}", name, version);
}

Path usual_state_directory_in(const Path& home) {
  return home / ".local" / "state";
}

Path system_state_directory() {
  return "/var/lib";
}

// Linux has no mark for them.
void forbid_downloads_of_placeholders() {}

std::vector<Entry> read_entries(const File& directory) {
  const int descriptor = descriptor_of(directory);
  std::vector<Entry> entries;
  alignas(dirent64) std::array<char, 32768> buffer;
  checked(Operation::list, directory.path(), [&] { return lseek(descriptor, 0, SEEK_SET); });
  const auto fill_buffer = [&] {
    const ssize_t bytes = getdents64(descriptor, buffer.data(), buffer.size());
    return bytes < 0 && errno == ENOENT ? 0 : bytes;  // Removed since it was opened.
  };
  while (const ssize_t filled = checked(Operation::list, directory.path(), fill_buffer)) {
    for (ssize_t at = 0; at < filled;) {
      const auto& entry = *reinterpret_cast<const dirent64*>(buffer.data() + at);
      at += entry.d_reclen;
      const std::string_view name = static_cast<const char*>(entry.d_name);
      if (name != "." && name != "..") {
        entries.push_back({std::string(name), type_of_entry(entry.d_type)});
      }
    }
  }
  return entries;
}

int rename_unless_taken(int directory, const char* name, int new_directory, const char* new_name) {
  return renameat2(directory, name, new_directory, new_name, RENAME_NOREPLACE);
}

bool has_access_list(int descriptor) {
  return fgetxattr(descriptor, "system.posix_acl_access", nullptr, 0) > 0;
}

std::optional<std::uint64_t> free_space_of(int descriptor) {
  struct statvfs space {};
  if (fstatvfs(descriptor, &space) != 0 || space.f_blocks == 0) {
    return std::nullopt;
  }
  return std::uint64_t{space.f_bavail} * space.f_frsize;
}

std::uint64_t mount_id_of(const Path& directory) {
  struct statx status {};
  const bool has_id = statx(AT_FDCWD, directory.c_str(), 0, STATX_MNT_ID, &status) == 0 &&
                      (status.stx_mask & STATX_MNT_ID) != 0;
  return has_id ? status.stx_mnt_id : 0;
}

void set_owner_of_link(int directory, const char* name, std::uint32_t user, std::uint32_t group) {
  const int link = openat(directory, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
  if (link < 0) {
    return;
  }
  if (struct stat status{};
      fstat(link, &status) == 0 && S_ISLNK(status.st_mode) && status.st_nlink == 1) {
    std::ignore = fchownat(link, "", user, group, AT_EMPTY_PATH);
  }
  close(link);
}

int lock_whole_file(int descriptor) {
  struct flock whole {};
  whole.l_type = F_WRLCK;
  whole.l_whence = SEEK_SET;
  return fcntl(descriptor, F_OFD_SETLK, &whole);
}

bool Directory::reflink(const File& source, File& created) const {
  return ioctl(descriptor_of(created), FICLONE, descriptor_of(source)) == 0;
}

void sync_to_medium(const File& file) {
  checked(Operation::sync, file.path(), [&] { return fsync(descriptor_of(file)); });
}

void write_past_cache(const File& file, std::span<const std::byte> bytes, std::uint64_t offset) {
  const int descriptor = descriptor_of(file);
  ssize_t written = 0;
  if (bytes.size() % kPageBytes == 0 && set_direct_reads(descriptor, true)) {
    written = pwrite(descriptor, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    const int code = errno;
    set_direct_reads(descriptor, false);
    if (written < 0 && code != EINVAL && code != EINTR) {
      throw ErrnoError(Operation::write, file.path(), code);
    }
  }
  const auto done = static_cast<std::size_t>(std::max<ssize_t>(written, 0));
  file.write(bytes.subspan(done), offset + done);
}

// The kernel refuses an offset past the limit. Setting the size would make FAT write zeros.
bool can_grow_to(const File& file, std::uint64_t size) {
  return lseek(descriptor_of(file), static_cast<off_t>(size), SEEK_SET) >= 0 || errno != EINVAL;
}

int sync_data(int descriptor) {
  return fdatasync(descriptor);
}

bool set_direct_reads(int descriptor, bool wanted) {
  return fcntl(descriptor, F_SETFL, wanted ? O_DIRECT : 0) == 0;
}

bool clear_way_to_disk(int /*descriptor*/, ByteRange /*range*/) {
  return true;
}

void drop_cached_pages(int descriptor) {
  posix_fadvise(descriptor, 0, 0, POSIX_FADV_DONTNEED);
}

bool is_cached(int descriptor, std::uint64_t offset) {
  std::byte byte{};
  const iovec into{&byte, 1};
  return preadv2(descriptor, &into, 1, static_cast<off_t>(offset), RWF_NOWAIT) == 1;
}

bool populate(std::span<std::byte> mapping) {
  return madvise(mapping.data(), mapping.size(), MADV_POPULATE_READ) == 0;
}

}  // namespace blobcheck::platform
