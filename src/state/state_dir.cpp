#include "state/state_dir.h"

#include "base/units.h"
#include "domain/failure.h"
#include "platform/process.h"
#include "platform/safe_path_walk.h"

namespace blobcheck::state {
namespace {

constexpr std::uint64_t kLargestStateFile = 16 * kMiB;
// Long enough for a store on a drive that is seldom plugged in.
constexpr std::chrono::days kKeptUnwanted{90};

bool is_blank(std::string_view bytes) {
  return bytes.find_first_not_of('\0') == std::string_view::npos;
}

bool is_older_than(std::chrono::nanoseconds age, const std::optional<platform::FileInfo>& file) {
  return file && file->identity.mtime_ns < platform::nanoseconds_since_1970() - age.count();
}

}  // namespace

Path StateDir::path_to(std::string_view name) const {
  return (inner_ / name).under(state_directory_);
}

const platform::Directory* StateDir::directory(IfAbsent if_absent) {
  using platform::SafePathWalk;
  const std::lock_guard lock(mutex_);
  const bool makes = if_absent == IfAbsent::make;
  if (!directory_ && (makes || platform::link_info_of(path_to("")))) {
    std::optional<platform::Directory> reached =
        SafePathWalk(state_directory_, makes ? SafePathWalk::Missing::becomes_directory
                                             : SafePathWalk::Missing::stays_missing)
            .open_directory(platform::Access::change);
    reached->keep_unshared();
    for (const std::string_view name : inner_.names()) {
      if (makes) {
        reached = reached->make_child(std::string(name), platform::Durability::cached);
      } else if (reached) {
        reached = reached->child(std::string(name));
      }
    }
    directory_ = std::move(reached);
  }
  return directory_ ? &*directory_ : nullptr;
}

StateDir::Author StateDir::author_of(const platform::Directory& here,
                                     const std::string& name) const {
  const auto info = here.info(name);
  if (!info) {
    return Author::unknown;
  }
  if (marks_.signature.empty()) {
    return info->type == FileType::directory ? Author::another : Author::blobcheck;
  }
  if (info->type != FileType::regular) {
    return Author::another;
  }
  const std::string start = here.read_start(name, marks_.signature.size()).value_or("");
  if (marks_.signature.starts_with(start)) {
    return start == marks_.signature ? Author::blobcheck : Author::unknown;
  }
  const auto whole = is_blank(start) ? here.read(name, kLargestStateFile) : std::nullopt;
  return whole && is_blank(*whole) ? Author::unknown : Author::another;
}

void StateDir::refuse_if_foreign(const platform::Directory& here, const std::string& name) const {
  if (author_of(here, name) == Author::another) {
    throw Failure(
        fmt::format("cannot use {}: it is corrupt, or blobcheck did not write it, so it was left "
                    "alone; delete it unless it is a file of yours",
                    path_to(name)));
  }
}

bool StateDir::is_writable() const {
  return platform::is_writable(path_to(""));
}

std::vector<std::string> StateDir::names() {
  std::vector<std::string> own;
  if (const platform::Directory* const here = directory()) {
    const std::lock_guard lock(mutex_);  // A listing moves the directory's one position.
    for (platform::Entry& entry : here->list()) {
      if (marks_.is_own_name(entry.name) || platform::Directory::is_draft_name(entry.name)) {
        own.push_back(std::move(entry.name));
      }
    }
  }
  return own;
}

std::optional<std::string> StateDir::read(const std::string& name) {
  const platform::Directory* const here = directory();
  auto file = here != nullptr ? here->read(name, kLargestStateFile) : std::nullopt;
  if (file && !file->starts_with(marks_.signature)) {
    refuse_if_foreign(*here, name);
  }
  return file;
}

void StateDir::keep(const std::string& name) {
  const platform::Directory* const here = directory();
  if (here != nullptr && is_older_than(std::chrono::days(1), here->info(name)) &&
      author_of(*here, name) == Author::blobcheck) {
    here->touch(name);
  }
}

void StateDir::write(const std::string& name, std::string_view bytes) {
  const platform::Directory& here = *directory(IfAbsent::make);
  refuse_if_foreign(here, name);
  here.publish(name, bytes, platform::Durability::cached);
}

void StateDir::erase(const std::string& name) {
  const platform::Directory* const here = directory();
  if (here != nullptr && here->info(name) && author_of(*here, name) != Author::another) {
    here->remove(name);
    here->sync();
  }
}

void StateDir::clear_out() {
  for (const std::string& name : names()) {
    const platform::Directory& here = *directory();
    if (is_older_than(kKeptUnwanted, here.info(name)) &&
        author_of(here, name) == Author::blobcheck) {
      here.remove(name);
    }
  }
}

}  // namespace blobcheck::state
