#include "repair/staged_copy.h"

#include <utility>

#include "base/system.h"
#include "engine/zeros.h"
#include "platform/safe_path_walk.h"
#include "repair/own_directories.h"
#include "repair/refusal.h"
#include "repair/work_directory.h"

namespace blobcheck::repair {
namespace {

// Until it is installed, a copy may hold bytes that not everyone may read.
constexpr platform::Privacy kCopyPrivacy = platform::Privacy::owner_only;

StorePath staging_parent(const Inventory& store, const Blob& blob) {
  return parent_near(store, blob.quarantine_parent, blob.path);
}

}  // namespace

StagedCopy::StagedCopy(const Inventory& store, const Blob& blob, engine::Engine& engine,
                       platform::Durability durability)
    : store_(store),
      engine_(engine),
      digest_(blob.digest),
      parent_(staging_parent(store, blob)),
      directory_(make_own_directory(store, parent_, kWorkDirectory, durability)),
      name_(blob.digest.file_name()) {
  // A watch may be waiting for a server, and must not keep a repair by hand from its backup.
  if (is_being_filled(directory_, name_)) {
    name_ += kSecondSuffix;
    if (is_being_filled(directory_, name_)) {
      throw locked_by_another(store.root);
    }
  }
}

bool StagedCopy::reserve() {
  try {
    reservation_ = platform::LockFile::try_lock(directory_, name_ + kLockSuffix);
  } catch (const platform::Error&) {
    // As on a full disk. The store's lock then has to do.
  }
  return reservation_.has_value();
}

StagedCopy::~StagedCopy() {
  try {
    clear_work_name(directory_, draft_name());
    if (!is_worth_keeping_) {
      clear_work_name(directory_, name_);
    }
    reservation_.reset();
    remove_work_directory_if_empty(store_, parent_);
  } catch (const std::exception&) {
    // What stays is a leftover, which the next repair or purge finds.
  }
}

std::string StagedCopy::draft_name() const {
  return name_ + kCopyingSuffix;
}

const platform::File* StagedCopy::adopt(std::uint64_t size) {
  outcome_.reset();
  file_ = directory_.open_to_update(name_);
  is_from_earlier_run_ = true;
  return file_ && file_->info().size() == size ? &*file_ : nullptr;
}

void StagedCopy::discard() {
  is_worth_keeping_ = is_from_earlier_run_ = false;
  outcome_.reset();
  file_.reset();
  clear_work_name(directory_, name_);
  clear_work_name(directory_, draft_name());
}

void StagedCopy::require_room(std::uint64_t bytes) const {
  if (const std::uint64_t room = directory_.free_bytes(); room < bytes) {
    throw Refusal(not_enough_space(store_.path_to(parent_), bytes, room),
                  RepairFailure::no_room_for_copy);
  }
}

void StagedCopy::start_empty(std::uint64_t size) {
  refuse_if_given_up(engine_.context().stop);
  discard();
  require_room(size);
  file_ = directory_.create(name_, kCopyPrivacy);
  file_->resize(size);
}

std::uint64_t StagedCopy::resume(std::uint64_t size) {
  adopt(size);
  if (!file_ || file_->info().size() > size) {
    start_empty(0);
  }
  is_worth_keeping_ = true;
  return file().info().size();
}

bool StagedCopy::start_as_reflink(const platform::File& source) {
  start_empty(0);
  is_worth_keeping_ = true;
  return directory_.reflink(source, *file_);
}

DamageScan StagedCopy::copy_from(const platform::File& source, std::uint64_t size,
                                 bool may_share_blocks) {
  refuse_if_given_up(engine_.context().stop);
  discard();
  // Half a copy must not pass for one that lacks its second half, so it gets its name when
  // complete.
  platform::File draft = directory_.create(draft_name(), kCopyPrivacy);
  ByteSink write;
  if (!may_share_blocks || !directory_.reflink(source, draft)) {
    require_room(size);
    write = [&](std::span<const std::byte> bytes, std::uint64_t offset) {
      if (!is_all_zero(bytes)) {
        draft.write(bytes, offset);
      }
    };
  }
  DamageScan found = scan_for_damage(source, size, engine_, write);
  draft.resize(size);
  directory_.move_over(draft_name(), directory_, name_);
  if (adopt(size) == nullptr) {
    throw Refusal(fmt::format("{} changed while it was being written", directory_.path_to(name_)));
  }
  is_from_earlier_run_ = false;
  return found;
}

void StagedCopy::write_fetched(std::span<const std::byte> bytes, std::uint64_t offset) {
  const std::lock_guard lock(mutex_);
  outcome_.reset();
  file().write(bytes, offset);
  is_worth_keeping_ = true;
}

std::unique_ptr<platform::Reader> StagedCopy::open() {
  return open_same_file(file(), platform::ReadMode::cached, engine_.context().disk);
}

void StagedCopy::sync() {
  // The kernel reports lost pages once and goes on showing them from its cache, so the next repair
  // would find this copy intact, and sync it without an error.
  const bool was_worth_keeping = std::exchange(is_worth_keeping_, false);
  file().sync();
  is_worth_keeping_ = was_worth_keeping;
}

const engine::Outcome& StagedCopy::outcome() {
  if (!outcome_) {
    if (kIsWindows) {
      sync();  // A share's delayed writes would move the file's times while it is read.
    }
    // Bytes that this run did not write may be correct only in the page cache.
    engine::Context context = engine_.context();
    context.settings.from_disk |= is_from_earlier_run_;
    ChildEngine reader(engine_, store_.root, context);
    outcome_ = read_back(file(), digest_, reader);
  }
  return *outcome_;
}

std::optional<std::string> lack_of_room_for_copy(const Inventory& store, const Blob& blob,
                                                 std::uint64_t size) {
  try {
    const Path directory = store.path_to(staging_parent(store, blob));
    const std::uint64_t room = platform::Directory::open(directory).free_bytes();
    return room < size ? std::optional(not_enough_space(directory, size, room)) : std::nullopt;
  } catch (const Failure&) {
    return std::nullopt;
  }
}

StagingPreview preview_staging(const Inventory& store, const Blob& blob) {
  const StorePath parent = staging_parent(store, blob);
  StagingPreview preview{platform::info_of(store.path_to(parent)).value_or(platform::FileInfo())};
  try {
    if (const auto work =
            find_own_directory(store, parent, kWorkDirectory, platform::Access::read)) {
      preview.directory = work->info();
      const std::string name = blob.digest.file_name();
      const auto copy = work->info(name);
      if (copy && copy->type == FileType::regular && copy->hard_links == 1) {
        preview.half_done = platform::open_guarded(work->path_to(name));
      }
    }
  } catch (const platform::Error& error) {
    // What this user may not open, they would not adopt.
    if (error.kind() != ErrorKind::denied) {
      throw;
    }
  }
  return preview;
}

engine::Outcome read_back(const platform::File& copy, const Digest& digest,
                          engine::Engine& engine) {
  using Status = engine::Outcome::Status;
  engine::Outcome outcome = engine.probe(copy.path(), digest);
  if (outcome.status == Status::not_reached) {
    throw Stopped();
  }
  if (outcome.status == Status::unreadable) {
    throw platform::Error(platform::Operation::read_back, copy.path(), outcome.obstacle->error);
  }
  const bool is_judged = outcome.status == Status::verified || outcome.status == Status::mismatch;
  if (!is_judged || !outcome.info.is_unchanged(copy.info())) {
    throw read_back_differs(copy.path());
  }
  return outcome;
}

}  // namespace blobcheck::repair
