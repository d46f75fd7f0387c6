#include "platform/file_system_probe.h"

#include <algorithm>

#include "base/store_path.h"
#include "platform/process.h"
#include "platform/safe_path_walk.h"

namespace blobcheck::platform {
namespace {

constexpr std::string_view kProbePrefix = ".blobcheck-probe-";

// Each file system has its own error for what it lacks.
void throw_if_disk_fails(const Error& error) {
  if (error.kind() == ErrorKind::no_space || error.kind() == ErrorKind::device_fault) {
    throw error;
  }
}

// Nothing if the work succeeds. A passing fault, such as too many open files, says nothing of the
// file system. Nor does a lasting one, so the caller then sees that a plain file can be made.
template <typename Work>
std::optional<ErrorKind> refusal_of(const Work& work) {
  for (bool is_second = false;; is_second = true) {
    try {
      work();
      return std::nullopt;
    } catch (const Error& error) {
      throw_if_disk_fails(error);
      if (is_second) {
        return error.kind();
      }
    }
  }
}

// One that is in use has a lock.
void remove_abandoned_probes(const Directory& parent) {
  for (const Entry& entry : parent.list()) {
    if (entry.name.starts_with(kProbePrefix) && entry.type == FileType::directory) {
      if (const auto left = parent.child(entry.name); left && left->try_lock()) {
        parent.remove_tree(entry.name);
      }
    }
  }
}

}  // namespace

FileSystemProbe::FileSystemProbe(const Path& directory)
    : parent_(SafePathWalk(directory).open_directory(Access::change)),
      name_(std::string(kProbePrefix) + random_name()) {
  try {
    remove_abandoned_probes(parent_);
  } catch (const Error&) {
    // It may be another user's.
  }
  try {
    own_ = parent_.make_child(name_, Durability::cached);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::denied) {
      throw Error(Operation::write, directory, error.cause());  // The probe's name would puzzle.
    }
    throw;
  }
  try {
    (void)own_->try_lock();
  } catch (const Error&) {
    // Where there are no locks, no other run removes it either.
  }
}

FileSystemProbe::~FileSystemProbe() {
  try {
    own_.reset();
    parent_.remove_tree(name_);
  } catch (const std::exception&) {
    // The next probe removes it.
  }
}

File FileSystemProbe::new_file() const {
  return own_->create(random_name(), Privacy::owner_only);
}

bool FileSystemProbe::has_symlinks() const {
  const std::string name = random_name();
  if (refusal_of([&] { own_->make_symlink(name, "target"); })) {
    (void)new_file();
    return false;
  }
  const auto made = own_->info(name);
  return made && made->type == FileType::symlink;
}

bool FileSystemProbe::allows_size(std::uint64_t size) const {
  return can_grow_to(new_file(), size);
}

bool FileSystemProbe::can_reflink(const File& source) const {
  File file = new_file();
  return own_->reflink(source, file);
}

FileSystemProbe::Fit FileSystemProbe::try_name(std::size_t group, const std::string& name) const {
  if (!is_plain_name(name)) {
    return Fit::is_refused;
  }
  const Directory directory = own_->make_child(std::to_string(group), Durability::cached);
  if (const auto refusal = refusal_of([&] { (void)directory.create(name); })) {
    (void)new_file();
    return refusal == ErrorKind::exists ? Fit::is_taken : Fit::is_refused;
  }
  // FAT drops the dots at the end of a name without a word.
  const bool is_kept =
      !name.ends_with('.') || std::ranges::count(directory.list(), name, &Entry::name) > 0;
  return is_kept ? Fit::fits : Fit::is_refused;
}

}  // namespace blobcheck::platform
