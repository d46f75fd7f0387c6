#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/ranges.h"
#include "platform/directory.h"

struct stat;

// What posix/ needs and POSIX lacks. Each system that builds on posix/ defines them.
// Those that give an int answer as a system call does, with -1 and errno.
namespace blobcheck::platform {

// "EACCES", or null for an unknown code.
const char* errno_name(int code);
FileIdentity identity_from(const struct stat& status);
// Nothing while the system has no entropy.
std::optional<std::uint64_t> random_bits();
std::string library_file_name(std::string_view name, int version);
Path usual_state_directory_in(const Path& home);

// In any order, without "." and "..". An entry of unknown type is given as `special`.
std::vector<Entry> read_entries(const File& directory);
// Fails with EINVAL or ENOSYS where the file system cannot.
int rename_unless_taken(int directory, const char* name, int new_directory, const char* new_name);
// Gives the symlink itself away, and nothing else that may have got its name. It may fail unseen.
void set_owner_of_link(int directory, const char* name, std::uint32_t user, std::uint32_t group);
// Whether an ACL says more than the mode does.
bool has_access_list(int descriptor);
// Tells apart mounts of one device. 0 where the system cannot.
std::uint64_t mount_id_of(const Path& directory);
std::optional<std::uint64_t> free_space_of(int descriptor);

// A write lock of the open file and not of the process, which a network file system passes on.
// It never waits.
int lock_whole_file(int descriptor);
// Past the drive's cache too, or else it calls `note_incomplete_sync`. Throws Error, with EINVAL
// for a directory that cannot be synced.
void sync_to_medium(const File& file);
int sync_data(int descriptor);

// False if the file system refuses.
bool set_direct_reads(int descriptor, bool wanted);
// Comes before each direct read. False if the cache would answer that all the same.
bool clear_way_to_disk(int descriptor, ByteRange range);
// Pages that are dirty or mapped elsewhere stay.
void drop_cached_pages(int descriptor);
bool is_cached(int descriptor, std::uint64_t offset);
// Puts a mapping's pages in place. False if one of them cannot be had.
bool populate(std::span<std::byte> mapping);

}  // namespace blobcheck::platform
