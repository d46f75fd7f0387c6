#include "platform/directory.h"

#include <algorithm>
#include <cstring>
#include <limits>

#include "base/store_path.h"
#include "base/units.h"
#include "platform/windows/file_facts.h"
#include "platform/windows/links.h"
#include "platform/windows/renaming.h"
#include "platform/windows/security.h"
#include "platform/windows/spelling.h"
#include "platform/windows/volume.h"

namespace blobcheck::platform {
namespace {

constexpr How kAsDirectory{FILE_GENERIC_READ, FILE_DIRECTORY_FILE};

void add_entries(const std::byte* batch, std::vector<Entry>& entries) {
  for (ULONG step = 1; step != 0; batch += step) {
    const auto& entry = *reinterpret_cast<const FILE_FULL_DIR_INFO*>(batch);
    std::string name =
        narrow(static_cast<const wchar_t*>(entry.FileName), entry.FileNameLength / sizeof(wchar_t));
    if (name != "." && name != "..") {
      // A reparse point has its tag in the place of that size.
      entries.push_back({std::move(name), type_of(entry.FileAttributes, entry.EaSize)});
    }
    step = entry.NextEntryOffset;
  }
}

// Such files are written out of order, and NTFS would fill each gap with zeros first.
File create_private(const File& directory, const std::string& name) {
  How how{kReadAndWrite | WRITE_DAC, FILE_NON_DIRECTORY_FILE, FILE_CREATE};
  how.security = owner_only_security();
  Opened made = open_entry(directory, name, how);
  // A share may forbid changing rights, and the file would then stay private for good.
  if (made.code == ERROR_ACCESS_DENIED) {
    made = open_entry(directory, name, {kReadAndWrite, FILE_NON_DIRECTORY_FILE, FILE_CREATE});
  }
  File file = std::move(made).or_throw(Operation::create);
  DWORD unused = 0;
  DeviceIoControl(handle_of(file), FSCTL_SET_SPARSE, nullptr, 0, nullptr, 0, &unused, nullptr);
  return file;
}

// Only one who may add to the directory can.
Code flush_directory(const File& directory) {
  Opened writer = reopen(directory, {FILE_ADD_FILE, FILE_DIRECTORY_FILE});
  if (writer.code == ERROR_ACCESS_DENIED) {
    writer = reopen(directory, {FILE_ADD_SUBDIRECTORY, FILE_DIRECTORY_FILE});
  }
  return writer ? code_of_call(FlushFileBuffers(handle_of(writer.file))) : writer.code;
}

}  // namespace

Directory Directory::open(const Path& path) {
  return Directory(open_path(path, kAsDirectory).or_throw(Operation::open));
}

std::optional<FileInfo> Directory::info(const std::string& name) const {
  return info_from(open_to_look([&](const How& how) { return open_entry(file_, name, how); }));
}

std::optional<Path> Directory::link_target(const std::string& name) const {
  const Opened link = open_entry(file_, name, {});
  return link ? target_of(link.file) : std::nullopt;
}

std::vector<Entry> Directory::list() const {
  // A handle that has listed before may go on showing what it saw then.
  Opened fresh = reopen(file_, kAsDirectory);
  if (means_absent(fresh.code) && means_absent(open_path(path(), {}).code)) {
    return {};  // Removed since it was opened.
  }
  const File directory = std::move(fresh).or_throw(Operation::list);
  std::vector<Entry> entries;
  std::vector<std::byte> batch(64 * kKiB);
  for (;;) {
    const Code code =
        code_of_call(GetFileInformationByHandleEx(handle_of(directory), FileFullDirectoryInfo,
                                                  batch.data(), static_cast<DWORD>(batch.size())));
    // The top of an empty drive has not even a ".".
    if (code == ERROR_NO_MORE_FILES || (code == ERROR_FILE_NOT_FOUND && entries.empty())) {
      break;
    }
    check(Operation::list, path(), code);
    add_entries(batch.data(), entries);
  }
  std::ranges::sort(entries, {}, &Entry::name);
  return entries;
}

std::uint64_t Directory::free_bytes() const {
  IO_STATUS_BLOCK outcome{};
  FILE_FS_SIZE_INFORMATION space{};
  if (!NT_SUCCESS(NtQueryVolumeInformationFile(handle_of(file_), &outcome, &space, sizeof space,
                                               FileFsSizeInformation)) ||
      space.TotalAllocationUnits.QuadPart == 0) {
    return std::numeric_limits<std::uint64_t>::max();  // It does not say, so let the write fail.
  }
  return static_cast<std::uint64_t>(space.AvailableAllocationUnits.QuadPart) *
         space.SectorsPerAllocationUnit * space.BytesPerSector;
}

std::optional<Directory> Directory::child(const std::string& name) const {
  Opened inner = open_entry(file_, name, kAsDirectory);
  if (means_absent(inner.code)) {
    return std::nullopt;
  }
  if (inner.code == ERROR_DIRECTORY || (inner && type_of(inner.file) != FileType::directory)) {
    throw Error(Operation::open_as_directory, path_to(name), error_of(ERROR_DIRECTORY));
  }
  return Directory(std::move(inner).or_throw(Operation::open));
}

Directory Directory::make_child(const std::string& name, Durability durability) const {
  auto made = child(name);
  if (!made) {
    const Code code = open_entry(file_, name, {0, FILE_DIRECTORY_FILE, FILE_CREATE}).code;
    if (code != ERROR_ALREADY_EXISTS) {
      check(Operation::create, path_to(name), code);
    }
    made = child(name);
  }
  if (!made) {
    throw Error(Operation::open, path_to(name), usual_error(ErrorKind::absent));
  }
  if (durability == Durability::synced) {
    sync();
  }
  return std::move(*made);
}

// Whoever makes an entry, it inherits the rights of its directory.
void Directory::give_to_owner_if_unused(const Directory& /*made*/) const {}
void Directory::share_if_harmless(const Directory& /*made*/) const {}

std::optional<File> Directory::open_regular(const std::string& name) const {
  Opened entry = open_entry(file_, name, {FILE_GENERIC_READ, FILE_NON_DIRECTORY_FILE});
  if (means_absent(entry.code) || entry.code == ERROR_DIRECTORY_NOT_SUPPORTED) {
    return std::nullopt;
  }
  File file = std::move(entry).or_throw(Operation::open);
  return file.info().type == FileType::regular ? std::optional(std::move(file)) : std::nullopt;
}

std::optional<FileInfo> Directory::read_into(const std::string& name,
                                             std::span<std::byte> buffer) const {
  const Opened entry = open_entry(file_, name, {FILE_GENERIC_READ, FILE_NON_DIRECTORY_FILE});
  return entry ? entry.file.read_into(buffer) : std::nullopt;
}

File Directory::create(const std::string& name, Privacy privacy) const {
  if (privacy == Privacy::owner_only) {
    return create_private(file_, name);
  }
  return open_entry(file_, name, {kReadAndWrite, FILE_NON_DIRECTORY_FILE, FILE_CREATE})
      .or_throw(Operation::create);
}

// NTFS cannot, and the block cloning of ReFS is not used.
bool Directory::reflink(const File& /*source*/, File& /*created*/) const {
  return false;
}

std::optional<File> Directory::open_to_update(const std::string& name) const {
  // Its holder might let us write, and then forbid the change of size that completes the patch.
  check(Operation::open, path_to(name), hold_on_entry(file_, name));
  Opened entry = open_entry(file_, name, {kReadAndWrite, FILE_NON_DIRECTORY_FILE});
  if (means_absent(entry.code) || entry.code == ERROR_DIRECTORY_NOT_SUPPORTED ||
      entry.code == ERROR_ACCESS_DENIED) {
    return std::nullopt;
  }
  File file = std::move(entry).or_throw(Operation::open);
  const FileInfo opened = file.info();
  if (opened.type != FileType::regular || opened.hard_links != 1) {
    return std::nullopt;
  }
  return file;
}

void Directory::touch(const std::string& name) const {
  const File file = open_entry(file_, name, {FILE_WRITE_ATTRIBUTES}).or_throw(Operation::touch);
  FILETIME now{};
  GetSystemTimeAsFileTime(&now);
  check(Operation::touch, file.path(),
        code_of_call(SetFileTime(handle_of(file), nullptr, &now, &now)));
}

// It takes elevation or Developer Mode. The link is one to a file.
void Directory::make_symlink(const std::string& name, const Path& target) const {
  check(Operation::make_symlink, path_to(name),
        is_plain_name(name) ? ERROR_SUCCESS : ERROR_INVALID_NAME);
  const std::wstring link = long_spelling(final_path_of(file_).value_or(path()) / name);
  const Path native_target = Path(target).make_preferred();
  check(Operation::make_symlink, path_to(name),
        code_of_call(CreateSymbolicLinkW(link.c_str(), native_target.c_str(),
                                         SYMBOLIC_LINK_FLAG_ALLOW_UNPRIVILEGED_CREATE)));
  if (!link_target(name)) {  // Wine claims success, and makes none.
    throw Error(Operation::make_symlink, path_to(name), error_of(ERROR_NOT_SUPPORTED));
  }
}

void Directory::move(const std::string& name, const Directory& to,
                     const std::string& new_name) const {
  check(Operation::move, path_to(name),
        rename_entry(file_, name, to.file_, new_name, IfTaken::fail));
}

void Directory::move_over(const std::string& name, const Directory& to,
                          const std::string& new_name) const {
  check(Operation::move_to, to.path_to(new_name),
        rename_entry(file_, name, to.file_, new_name, IfTaken::replace));
}

bool Directory::link(const std::string& name, const Directory& to,
                     const std::string& new_name) const {
  const Code code = link_entry(file_, name, to.file_, new_name);
  // A link needs permission to change the file's attributes, which a move does not.
  if (means_unsupported(code) || code == ERROR_TOO_MANY_LINKS || code == ERROR_ACCESS_DENIED) {
    return false;
  }
  check(means_in_use(code) ? Operation::replace : Operation::make_hard_link, path_to(name), code);
  return true;
}

bool Directory::has_received(const std::string& name, const FileInfo& before) const {
  const auto now = info(name);
  if (!now || now->is_same_file(before)) {
    return now.has_value();
  }
  // FAT numbers names and not files. A replacement would be of a later time.
  return !volume_of(file_).tracks_files && now->type == before.type &&
         now->size() == before.size() && now->identity.mtime_ns == before.identity.mtime_ns;
}

void Directory::remove(const std::string& name) const {
  check(Operation::remove, path_to(name), delete_entry(file_, name, false));
}

void Directory::remove_directory(const std::string& name) const {
  check(Operation::remove, path_to(name), delete_entry(file_, name, true));
}

void Directory::discard(const std::string& name) const {
  delete_entry(file_, name, false);
}

void Directory::remove_if_empty(const std::string& name) const {
  delete_entry(file_, name, true);
}

void Directory::sync() const {
  const Volume volume = volume_of(file_);
  const Code code = flush_directory(file_);
  // A file server changes its directories itself, and may take no such request.
  if (!means_unsupported(code) || !volume.is_remote) {
    check(Operation::sync, path(), code);
  }
  // FAT's driver heeds the request only for the top directory, and then flushes them all.
  if (const std::wstring name = volume.is_fat ? name_of_volume_under(file_) : L""; !name.empty()) {
    const Opened top = open_path(name + L'\\', kAsDirectory);
    check(Operation::sync, path(), top ? flush_directory(top.file) : top.code);
  }
}

// Windows locks no directory. But a named object lasts as long as its last handle, in all sessions.
bool Directory::try_lock() const {
  if (is_open(lock_)) {
    return true;
  }
  const FileNumber number = number_of(file_);
  const std::wstring name =
      widen(fmt::format(R"(Global\blobcheck-{:x}-{:x})", number.volume, number.file));
  SetLastError(ERROR_SUCCESS);
  HANDLE event = CreateEventW(nullptr, TRUE, FALSE, name.c_str());
  const Code code = GetLastError();
  File lock = adopt(event, path());
  if (code == ERROR_ALREADY_EXISTS || code == ERROR_ACCESS_DENIED) {
    return false;
  }
  check(Operation::lock, path(), is_open(lock) ? ERROR_SUCCESS : code);
  lock_ = std::move(lock);
  return true;
}

}  // namespace blobcheck::platform
