// The record is on the disk before the file moves, and goes only after the file has. So a power cut
// can leave a record with no file, which is harmless, but never a file that nothing explains.

#include "repair/quarantine/quarantine.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "platform/error.h"
#include "platform/process.h"
#include "base/text.h"
#include "base/units.h"
#include "repair/own_folders.h"

namespace blobcheck::repair {
namespace {

constexpr std::string_view kFileSuffix = ".blob";
constexpr std::string_view kRecordSuffix = ".json";

std::string file_name_of(const QuarantinedFile& held) {
  return held.name + std::string(kFileSuffix);
}

std::string record_name_of(const QuarantinedFile& held) {
  return held.name + std::string(kRecordSuffix);
}

std::optional<QuarantinedFile> held_named(std::string_view entry, const std::string& parent) {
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
  return QuarantinedFile{fmt::format("{}.{}", parts[0], parts[1]), *digest, static_cast<std::int64_t>(*time),
              parent, parent};
}

void read_record(QuarantinedFile& held, const platform::Folder& folder) {
  try {
    const auto bytes = folder.read(record_name_of(held), kMiB);
    if (!bytes) {
      throw Refusal("it has no record");
    }
    held.record = decode_record(*bytes);
    held.parent = held.record->parent;
  } catch (const std::runtime_error& error) {
    held.record_problem = error.what();
  }
}

// Gives the entry itself, which may be a link to the file that was judged.
platform::FileInfo require_unchanged(const platform::Folder& home, const std::string& name,
                               const platform::FileInfo& judged) {
  const auto entry = home.info(name);
  const auto now = platform::info_of(home.path_to(name));
  if (!entry || !(now ? *now : *entry).is_unchanged(judged)) {
    throw Refusal("it changed after it was checked; check again");
  }
  return *entry;
}

}  // namespace

std::string QuarantinedFile::path() const {
  return join_path(join_path(parent, kOwnFolder),
                   join_path(kQuarantineFolder, file_name_of(*this)));
}

std::string Quarantine::take(const Blob& blob, const Finding& finding,
                             const platform::FileInfo& judged) const {
  return admit(blob, blob.path, finding, judged, Way::move);
}

std::string Quarantine::keep(const Blob& blob, const std::string& path, const Finding& finding,
                             const platform::FileInfo& judged) const {
  return admit(blob, path, finding, judged, Way::link);
}

std::string Quarantine::admit(const Blob& blob, const std::string& path, const Finding& finding,
                              const platform::FileInfo& judged, Way way) const {
  const platform::Folder home = folder_holding(store_, path);
  const std::string name = base_name(path);
  require_unchanged(home, name, judged);
  const QuarantinedFile held{
      .name = fmt::format("{}.{}", blob.digest.file_name(), platform::nanoseconds_since_1970()),
      .record_parent = blob.quarantine_parent,
      .parent = parent_near(store_, blob.quarantine_parent, path)};
  const platform::Folder records = make_own_folder(store_, held.record_parent, kQuarantineFolder);
  const platform::Folder files = make_own_folder(store_, held.parent, kQuarantineFolder);
  enum class Stage : std::uint8_t { untouched, linked, moved } stage = Stage::untouched;
  try {
    records.publish(record_name_of(held),
                    encode({blob.digest, path, held.parent, std::string(name_of(finding.kind)),
                            finding.message, finding.models}),
                    platform::Durability::synced);
    const platform::FileInfo entry = require_unchanged(home, name, judged);
    const bool is_linked = way == Way::link && home.link(name, files, file_name_of(held));
    if (!is_linked) {
      home.move(name, files, file_name_of(held));
    }
    stage = is_linked ? Stage::linked : Stage::moved;
    // The owner may have put a sound file there in the instant before the move.
    if (const auto taken = files.info(file_name_of(held)); !taken || !taken->is_same_file(entry)) {
      is_linked ? files.remove(file_name_of(held)) : files.move(file_name_of(held), home, name);
      stage = Stage::untouched;
      throw Refusal("it was replaced while it was being moved; check again");
    }
    files.sync();
    home.sync();
  } catch (const std::runtime_error& error) {
    // Over a network, a rename can take effect and still fail.
    if (stage == Stage::moved || (stage == Stage::untouched && files.info(file_name_of(held)))) {
      throw UnfinishedMove(error.what(), held.path());
    }
    if (stage == Stage::untouched) {
      records.remove(record_name_of(held));
    }
    throw;
  }
  return held.path();
}

std::vector<QuarantinedFile> Quarantine::list() const {
  std::map<std::string, QuarantinedFile> by_name;
  for (const std::string& parent : store_.quarantine_parents) {
    const auto folder = find_own_folder(store_, parent, kQuarantineFolder, platform::Access::read);
    for (const platform::Entry& entry : folder ? folder->list() : std::vector<platform::Entry>()) {
      auto held = held_named(entry.name, parent);
      if (held && !(by_name.contains(held->name) && by_name.at(held->name).record)) {
        read_record(*held, *folder);
        by_name.insert_or_assign(held->name, *held);
      }
    }
  }
  std::vector<QuarantinedFile> all;
  for (auto& [name, held] : by_name) {
    const auto folder = find_own_folder(store_, held.parent, kQuarantineFolder, platform::Access::read);
    held.file = folder ? folder->info(file_name_of(held)) : std::nullopt;
    all.push_back(std::move(held));
  }
  std::sort(all.begin(), all.end(),
            [](const QuarantinedFile& a, const QuarantinedFile& b) { return a.time_ns < b.time_ns; });
  return all;
}

void Quarantine::restore(const QuarantinedFile& held) const {
  if (!held.record) {
    throw Refusal(held.record_problem + ", so its place is unknown");
  }
  const auto files = find_own_folder(store_, held.parent, kQuarantineFolder, platform::Access::change);
  if (!files) {
    throw Refusal("it is no longer in quarantine");
  }
  // Whoever owns the quarantine can write a record, and must not get root to write elsewhere.
  const platform::Folder home = folder_chosen_by(files->info().owner.user, store_, held.record->path);
  const std::string name = base_name(held.record->path);
  if (home.info(name)) {
    throw Refusal(fmt::format("{} is there again, and is never overwritten", held.record->path));
  }
  files->move(file_name_of(held), home, name);
  try {
    home.sync();
    files->sync();
    forget(held);
  } catch (const platform::Error& error) {
    throw UnfinishedMove(error.what(), held.record->path);
  }
}

void Quarantine::purge(const QuarantinedFile& held) const {
  if (const auto files =
          find_own_folder(store_, held.parent, kQuarantineFolder, platform::Access::change)) {
    files->remove_tree(file_name_of(held));  // A folder may have stood under the blob's name.
    files->sync();
  }
  forget(held);
}

void Quarantine::forget(const QuarantinedFile& held) const {
  if (const auto records =
          find_own_folder(store_, held.record_parent, kQuarantineFolder, platform::Access::change)) {
    records->remove(record_name_of(held));
    records->sync();
  }
}

}  // namespace blobcheck::repair
