#include "operations/copy.h"
#include "repair/protection/record_files.h"
#include "stores/files/sealing.h"

namespace blobcheck::operations {
namespace {

using Recorded = FileToCopy::Recorded;
using RecordRole = state::FileRecord::Role;

FileIdentity settled_identity(const repair::CopyJob& job, const FileToCopy& file) {
  const auto info = platform::info_of(job.destination.path_to(file.to));
  if (!info) {
    throw Failure(fmt::format("{} has gone", job.destination.path_to(file.to)));
  }
  repair::wait_for_later_mtime(info->identity.mtime_ns, job.stop());
  return info->identity;
}

void seal_arrivals(repair::CopyJob& job, const std::vector<const FileToCopy*>& files) {
  const stores::files::SealPlan plan =
      stores::files::plan_sealing(job.destination.root, true, job.stop(), false);
  std::map<StorePath, Digest> listed;
  for (const auto& [path, line] : plan.listed.own_lines) {
    listed.emplace(path, line.digest);
  }
  std::vector<SealEntry> entries;
  state::FileRecords records;
  for (const FileToCopy* const file : files) {
    const repair::CopyTarget& target = job.target_of(*file);
    const auto line = listed.find(file->to);
    // Its sidecar has what shows that it is sound.
    if (target.has_edited_header) {
      entries.push_back({.path = file->to, .fate = SealEntry::Fate::dropped});
      continue;
    }
    const Digest& digest = target.digest.value();
    if (line == listed.end() || line->second != digest) {
      entries.push_back(
          {.path = file->to,
           .fate = line == listed.end() ? SealEntry::Fate::sealed : SealEntry::Fate::renewed,
           .digest = digest});
    }
    const PlainFile* const plain = file->blob != nullptr ? file->blob->plain.get() : nullptr;
    const PlainFile* const theirs = file->listed_there != nullptr && !target.is_another_model
                                        ? file->listed_there->plain.get()
                                        : nullptr;
    const auto is_published = [](const PlainFile* one) {
      return one != nullptr && !one->is_sealed;
    };
    repair::set_record(records, file->to,
                       is_published(plain) || is_published(theirs) ? RecordRole::plain_file
                                                                   : RecordRole::sealed_file,
                       digest, settled_identity(job, *file),
                       plain != nullptr ? plain->provenance : std::nullopt);
  }
  repair::replace_list(plan.inventory, StorePath(kSealedListName), plan.listed.own_list,
                       stores::files::list_after(plan.listed, entries), job.stop(), records,
                       job.lock_share);
}

}  // namespace

void record_digests(repair::CopyJob& job, const std::vector<const FileToCopy*>& files) {
  std::vector<const FileToCopy*> to_seal;
  std::map<StorePath, state::FileRecords> by_parent;
  for (const FileToCopy* const file : files) {
    if (file->recorded == Recorded::in_list) {
      to_seal.push_back(file);
    } else if (file->recorded == Recorded::in_file_records) {
      // A cache's files are not edited, so the time need not be settled.
      repair::set_record(by_parent[file->quarantine_parent], file->to, RecordRole::plain_file,
                         file->blob->digest, {.size = job.target_of(*file).size});
    }
  }
  if (!to_seal.empty()) {
    seal_arrivals(job, to_seal);
  }
  for (const auto& [parent, records] : by_parent) {
    repair::StoreLock lock(job.destination, job.stop(), job.lock_share);
    lock.take();
    repair::update_file_records(job.destination, parent, job.stop(), records);
  }
}

}  // namespace blobcheck::operations
