// The record is on the disk before the file moves, and goes only after the file has. So a power cut
// can leave a record with no file, which is harmless, but never a file that nothing explains.

#include "repair/quarantine/quarantine.h"

#include <algorithm>
#include <map>

#include <utility>
#include "base/text.h"
#include "base/units.h"
#include "domain/failure.h"
#include "platform/error.h"
#include "platform/holders.h"
#include "platform/ownership.h"
#include "platform/process.h"
#include "repair/own_directories.h"
#include "repair/quarantine/record.h"
#include "repair/work_directory.h"

namespace blobcheck::repair {
namespace {

constexpr std::string_view kFileSuffix = ".blob";
constexpr std::string_view kRecordSuffix = ".json";

std::string new_name_for(const Digest& digest) {
  return fmt::format("{}.{}", digest.file_name(), platform::nanoseconds_since_1970());
}

std::string file_name_of(const QuarantinedFile& item) {
  return item.name + std::string(kFileSuffix);
}

std::string record_name_of(const QuarantinedFile& item) {
  return item.name + std::string(kRecordSuffix);
}

std::optional<platform::Directory> find_quarantine(const Inventory& store, const StorePath& parent,
                                                   platform::Access access) {
  return find_own_directory(store, parent, kQuarantineDirectory, access);
}

std::optional<QuarantinedFile> item_named(std::string_view entry, const StorePath& parent) {
  const auto parts = split(entry, '.');
  const std::size_t dash = parts[0].rfind('-');
  if (parts.size() != 3 || dash == std::string_view::npos ||
      !(entry.ends_with(kFileSuffix) || entry.ends_with(kRecordSuffix))) {
    return std::nullopt;
  }
  const auto digest = Digest::parse(std::string(parts[0]).replace(dash, 1, ":"));
  const auto time = parse_count(parts[1]);
  if (!digest || !time) {
    return std::nullopt;
  }
  return QuarantinedFile{.name = fmt::format("{}.{}", parts[0], parts[1]),
                         .digest = *digest,
                         .time_ns = static_cast<std::int64_t>(*time),
                         .record_parent = parent,
                         .parent = parent};
}

void read_record(QuarantinedFile& item, const platform::Directory& directory) {
  try {
    const auto bytes = directory.read(record_name_of(item), 4 * kMiB);
    if (!bytes) {
      throw Refusal("it has no record");
    }
    item.record = decode_record(*bytes);
    item.parent = item.record->parent;
  } catch (const Failure& failure) {
    item.record_problem = failure.message();
  }
}

// Gives the entry itself, which may be a symlink to the file that was judged.
platform::FileInfo require_unchanged(const platform::Directory& source, const std::string& name,
                                     const platform::FileInfo& judged) {
  const auto entry = source.info(name);
  const auto now = platform::info_of(source.path_to(name));
  if (!entry || !(now ? *now : *entry).is_unchanged(judged)) {
    throw changed_after_check();
  }
  return *entry;
}

// Its directory may be all that keeps others from reading it.
void require_private(const platform::Directory& source, const std::string& name,
                     const platform::Directory& quarantine) {
  if (!platform::keep_private_outside(source, name, quarantine.path())) {
    throw Refusal(fmt::format(
        "other users could read it in quarantine, though not in {}. Run blobcheck as its owner",
        source.path()));
  }
}

constexpr const char* kRestoredDirectory = "restored";

std::string mark_for(const Digest& digest, const platform::FileInfo& file) {
  return fmt::format("{}.{}", digest.file_name(), file.identity.inode);
}

}  // namespace

QuarantineRecord record_for(const Blob& blob, const StorePath& path, const Finding& finding) {
  return {.digest = blob.digest,
          .path = path,
          .kind = std::string(finding.modified ? "modified" : name_of(finding.kind)),
          .message = finding.message,
          .models = finding.models};
}

StorePath QuarantinedFile::path() const {
  return parent / kOwnDirectory / kQuarantineDirectory / file_name_of(*this);
}

std::vector<QuarantinedFile> quarantined_files(const Inventory& store) {
  std::map<std::string, QuarantinedFile> by_name;
  for (const StorePath& parent : store.quarantine_parents) {
    const auto listed = find_quarantine(store, parent, platform::Access::read);
    for (const platform::Entry& entry : listed ? listed->list() : std::vector<platform::Entry>()) {
      auto item = item_named(entry.name, parent);
      if (item && !(by_name.contains(item->name) && by_name.at(item->name).record)) {
        read_record(*item, *listed);
        by_name.insert_or_assign(item->name, *item);
      }
    }
  }
  std::vector<QuarantinedFile> all;
  std::optional<StorePath> opened;
  std::optional<platform::Directory> directory;
  for (auto& [name, item] : by_name) {
    if (std::exchange(opened, item.parent) != item.parent) {
      directory = find_quarantine(store, item.parent, platform::Access::read);
    }
    item.file = directory ? directory->info(file_name_of(item)) : std::nullopt;
    all.push_back(std::move(item));
  }
  std::sort(all.begin(), all.end(), [](const QuarantinedFile& a, const QuarantinedFile& b) {
    return a.time_ns < b.time_ns;
  });
  return all;
}

std::vector<QuarantinedFile> quarantined_files_if_known(const Inventory& store) {
  try {
    return quarantined_files(store);
  } catch (const Failure&) {
    return {};
  }
}

StorePath Quarantine::take(const Blob& blob, const Finding& finding,
                           const platform::FileInfo& judged) const {
  return admit(blob, record_for(blob, blob.path, finding), judged, Way::move);
}

StorePath Quarantine::keep(const Blob& blob, const StorePath& path, const Finding& finding,
                           const platform::FileInfo& judged) const {
  if (const auto earlier = kept_before(blob, path, judged)) {
    return *earlier;
  }
  return admit(blob, record_for(blob, path, finding), judged, Way::link);
}

// A repair may fail after the hard link is made, as each does on Windows while the file is mapped.
std::optional<StorePath> Quarantine::kept_before(const Blob& blob, const StorePath& path,
                                                 const platform::FileInfo& judged) const {
  if (judged.hard_links < 2) {
    return std::nullopt;
  }
  for (const QuarantinedFile& item : quarantined_files_if_known(store_)) {
    if (item.digest == blob.digest && item.record && item.record->path == path && item.file &&
        item.file->is_same_file(judged)) {
      require_unchanged(directory_holding(store_, path), path.name(), judged);
      refuse_if_given_up(stop_);
      make_own_directory(store_, item.parent, kQuarantineDirectory).sync();
      forget_restore(store_, blob, judged);
      return item.path();
    }
  }
  return std::nullopt;
}

StorePath Quarantine::admit(const Blob& blob, QuarantineRecord record,
                            const platform::FileInfo& judged, Way way) const {
  refuse_if_given_up(stop_);
  const platform::Directory source = directory_holding(store_, record.path);
  const std::string name = record.path.name();
  require_unchanged(source, name, judged);
  record.parent = parent_near(store_, blob.quarantine_parent, record.path);
  const QuarantinedFile item{.name = new_name_for(blob.digest),
                             .record_parent = blob.quarantine_parent,
                             .parent = record.parent};
  const std::string new_name = file_name_of(item);
  const platform::Directory records =
      make_own_directory(store_, item.record_parent, kQuarantineDirectory);
  const platform::Directory files = make_own_directory(store_, item.parent, kQuarantineDirectory);
  enum class Stage : std::uint8_t { untouched, linked, moved } stage = Stage::untouched;
  try {
    records.publish(record_name_of(item), encode(record), platform::Durability::synced);
    const platform::FileInfo entry = require_unchanged(source, name, judged);
    refuse_if_given_up(stop_);
    if (entry.type == FileType::regular || entry.type == FileType::directory) {
      require_private(source, name, files);
    }
    const bool is_linked = way == Way::link && source.link(name, files, new_name);
    if (!is_linked) {
      source.move(name, files, new_name);
    }
    stage = is_linked ? Stage::linked : Stage::moved;
    // The application may have put an intact file there in the instant before the move.
    if (!files.has_received(new_name, entry)) {
      is_linked ? files.remove(new_name) : files.move(new_name, source, name);
      stage = Stage::untouched;
      throw Refusal("it was replaced while it was being moved; check again",
                    RepairFailure::temporary);
    }
    files.sync();
    source.sync();
  } catch (const Failure& failure) {
    // Over a network, a rename can take effect and still fail.
    if (stage == Stage::moved || (stage == Stage::untouched && files.info(new_name))) {
      throw UnfinishedMove(failure.message(), item.path());
    }
    if (stage == Stage::untouched) {
      records.remove(record_name_of(item));
    }
    throw;
  }
  forget_restore(store_, blob, judged);
  return item.path();
}

StorePath Quarantine::keep_bytes(
    QuarantineRecord record, const StorePath& preferred_parent,
    const std::function<void(const platform::File&, QuarantineRecord&)>& fill) const {
  refuse_if_given_up(stop_);
  record.parent = preferred_parent;
  const QuarantinedFile item{
      .name = new_name_for(record.digest), .record_parent = record.parent, .parent = record.parent};
  const platform::Directory directory =
      make_own_directory(store_, item.parent, kQuarantineDirectory);
  const platform::Directory work = make_own_directory(store_, item.parent, kWorkDirectory);
  const std::string draft = record.digest.file_name() + kSavingSuffix;
  clear_work_name(work, draft);
  try {
    const platform::File file = work.create(draft, platform::Privacy::owner_only);
    fill(file, record);
    platform::keep_private_outside(file, store_.path_to(record.path.parent()), directory.path());
    file.sync();
    directory.publish(record_name_of(item), encode(record), platform::Durability::synced);
    work.move(draft, directory, file_name_of(item));
  } catch (const std::exception&) {
    work.remove(draft);
    throw;
  }
  directory.sync();
  remove_work_directory_if_empty(store_, item.parent);
  return item.path();
}

void Quarantine::take_by_product(const Blob& blob, const Finding& finding) const {
  if (!store_.header_cache) {
    return;
  }
  const StorePath path = *store_.header_cache / (blob.digest.file_name() + ".json");
  if (const auto cached = platform::info_of(store_.path_to(path))) {
    platform::require_not_held(store_.path_to(blob.path));  // Or only this half would be done.
    QuarantineRecord record = record_for(blob, path, finding);
    record.message = "the application generated it from a damaged blob";
    record.is_by_product = true;
    admit(blob, std::move(record), *cached, Way::move);
  }
}

std::string Quarantine::restore(const QuarantinedFile& item) const {
  if (!item.record) {
    throw Refusal(item.record_problem + ", so its original path is unknown");
  }
  const auto files = find_quarantine(store_, item.parent, platform::Access::change);
  if (!files) {
    throw Refusal("it is no longer in quarantine");
  }
  const StorePath& path = item.record->path;
  refuse_if_given_up(stop_);
  // Whoever owns the quarantine can write a record, and must not get root to write elsewhere.
  const platform::Directory destination = directory_holding(store_, path, files->info());
  const std::string name = path.name();
  if (destination.info(name)) {
    throw Refusal(fmt::format("{} exists again, and a restore never overwrites a file", path));
  }
  refuse_if_given_up(stop_);
  files->move(file_name_of(item), destination, name);
  try {
    std::string warning;
    // On a pool, a file's number may go with its name.
    if (const auto file = destination.info(name)) {
      warning = mark_as_restored(store_, item.record_parent, item.digest, *file);
    }
    destination.sync();
    files->sync();
    forget(item);
    return warning;
  } catch (const platform::Error& error) {
    throw UnfinishedMove(error.message(), path);
  }
}

void Quarantine::purge(const QuarantinedFile& item) const {
  const auto files = find_quarantine(store_, item.parent, platform::Access::change);
  refuse_if_given_up(stop_);
  if (files) {
    files->remove_tree(file_name_of(item));  // A directory may have stood under the blob's name.
    files->sync();
  }
  forget(item);
}

void Quarantine::forget(const QuarantinedFile& item) const {
  if (const auto records = find_quarantine(store_, item.record_parent, platform::Access::change)) {
    records->remove(record_name_of(item));
    records->sync();
  }
}

std::string mark_as_restored(const Inventory& store, const StorePath& parent, const Digest& digest,
                             const platform::FileInfo& file) {
  try {
    const platform::Directory marks = make_own_directory(store, parent, kRestoredDirectory);
    if (!marks.info(mark_for(digest, file))) {
      (void)marks.create(mark_for(digest, file));
    }
    return {};
  } catch (const Failure& failure) {
    return "the watch or the pre-start hook may replace it or move it back to quarantine, because "
           "the restore could not be recorded: " +
           failure.message();
  }
}

bool was_restored(const Inventory& store, const Blob& blob, const platform::FileInfo& file) {
  return platform::is_regular_file(store.path_to(blob.quarantine_parent / kOwnDirectory /
                                                 kRestoredDirectory / mark_for(blob.digest, file)));
}

void forget_restore(const Inventory& store, const Blob& blob, const platform::FileInfo& file) {
  try {
    if (was_restored(store, blob, file)) {
      make_own_directory(store, blob.quarantine_parent, kRestoredDirectory)
          .remove(mark_for(blob.digest, file));
    }
  } catch (const Failure&) {
    return;  // At worst, another damaged file is left in place.
  }
}

}  // namespace blobcheck::repair
