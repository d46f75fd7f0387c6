#include "watch/sealing.h"

#include <algorithm>
#include <functional>

#include "base/units.h"
#include "domain/failure.h"
#include "platform/paths.h"
#include "watch/hashing.h"
#include "watch/policy.h"

namespace blobcheck::watch {
namespace {

// The results of a batch arrive together, and a failure to write the list loses them all.
constexpr std::uint64_t kLargestSealBatch = 4 * kGiB;

const std::string& model_with(const Inventory& inventory, const std::vector<Use>& uses) {
  static const std::string kNone;
  return uses.empty() ? kNone : inventory.referrers[uses.front().referrer].model;
}

// Those that lack a part, or have one with a downloader's control file.
std::set<std::string> incomplete_models(const Inventory& inventory) {
  std::set<std::string> models;
  for (const UndigestedFile& file : inventory.undigested) {
    if (file.is_absent_part || file.is_unfinished) {
      models.insert(model_with(inventory, file.uses));
    }
  }
  return models;
}

// Any other digest may be a publisher's, even in a list of the same name.
bool is_our_own_digest(const Blob& blob) {
  return blob.plain && blob.plain->is_sealed && blob.plain->source == PlainFile::Source::list &&
         blob.plain->list.filename() == std::string(kSealedListName);
}

bool is_as_it_was(const Path& root, const FileToSeal& file) {
  const auto now = platform::info_if_known(file.path.under(root));
  return now && now->identity == file.identity;
}

std::string name_in_list(const Path& root, const Path& directory, const StorePath& path) {
  auto name = StorePath::within(directory, path.under(root));
  if (!name) {
    name = StorePath::within(platform::resolved_path(directory),
                             path.under(platform::resolved_path(root)));
  }
  return name.value_or(StorePath()).text();
}

// The files of a model wait for each other.
std::vector<FileToSeal> complete_files(Resources& resources, const Path& root,
                                       const std::vector<FileToSeal>& files,
                                       const RecentActivity& recent) {
  std::set<std::string> busy_models;
  for (const FileToSeal& file : files) {
    if (!is_as_it_was(root, file) || is_unfinished(resources, file.path.under(root), recent)) {
      busy_models.insert(file.model);
    }
  }
  std::vector<FileToSeal> batch;
  std::uint64_t bytes = 0;
  for (const FileToSeal& file : files) {
    if (!busy_models.contains(file.model) && bytes < kLargestSealBatch &&
        (batch.empty() || file.directory == batch.front().directory)) {
      bytes += file.identity.size;
      batch.push_back(file);
    }
  }
  return batch;
}

}  // namespace

SealResult seal_complete_files(Resources& resources, const Path& root,
                               const std::vector<FileToSeal>& files, const RecentActivity& recent) {
  const std::vector<FileToSeal> batch = complete_files(resources, root, files, recent);
  if (batch.empty()) {
    return {};
  }
  const Path& directory = batch.front().directory;
  std::set<std::string> names;
  for (const FileToSeal& file : batch) {
    names.insert(name_in_list(root, directory, file.path));
    if (file.moved_from) {
      names.insert(name_in_list(root, directory, *file.moved_from));
    }
  }
  SealReport report;
  try {
    const UrgentRead urgent(resources);
    const engine::Context context = resources.context(resources.options.reading, nullptr);
    report = resources.options.seal(directory, names, context).value_or(SealReport());
  } catch (const Failure& failure) {
    return {.error = resources.stop.is_met() ? "" : failure.message()};
  }
  std::map<std::string, const SealEntry*> entries;
  for (const SealEntry& entry : report.entries) {
    entries.emplace(entry.path.text(), &entry);
  }
  SealResult result;
  for (const FileToSeal& file : batch) {
    SealResult::Try& one = result.tries.emplace_back(SealResult::Try{file});
    const auto found = entries.find(name_in_list(root, directory, file.path));
    if (found == entries.end()) {
      continue;
    }
    const SealEntry& entry = *found->second;
    if (entry.fate != SealEntry::Fate::refused) {
      one.is_sealed = true;
      one.earlier_digest = entry.earlier_digest;
    } else if (is_as_it_was(root, file) && !resources.stop.is_met()) {
      one.refusal = entry.why;
    }
  }
  return result;
}

void SealQueue::update(const LiveInventory& live, OpenFaults& faults,
                       const std::map<StorePath, FileIdentity>& other_files) {
  if (!tasks_.options().seal || !std::exchange(is_stale_, false)) {
    return;
  }
  const Inventory& inventory = live.inventory();
  std::vector<FileToSeal> files;
  for (const UndigestedFile& file : inventory.undigested) {
    const auto seen = other_files.find(file.path);
    if (file.format && file.format != ModelFormat::companion && !file.is_recorded &&
        seen != other_files.end()) {
      files.push_back({file.path, seen->second, model_with(inventory, file.uses), root_});
    }
  }
  for (const StorePath& path : live.failed()) {
    const TrackedBlob& blob = *live.find(path);
    const Blob& listed = live.listed(blob);
    if (const OpenFault* const fault = faults.find(path.text());
        fault != nullptr && fault->finding.modified && is_our_own_digest(listed)) {
      files.push_back({path, blob.file->identity, model_with(inventory, listed.uses),
                       listed.plain->list.parent_path()});
    }
  }
  // After a `touch`, decay would pass for an edit until the new mtime is recorded, as `protect`
  // does.
  for (auto one = live.blobs().begin(); !tasks_.options().protect && one != live.blobs().end();
       ++one) {
    const auto& [path, blob] = *one;
    if (const Blob& listed = live.listed(blob);
        is_our_own_digest(listed) && blob.is_intact() &&
        listed.plain->is_modified(blob.file->identity, false)) {
      files.push_back({path, blob.file->identity, model_with(inventory, listed.uses),
                       listed.plain->list.parent_path()});
    }
  }
  std::map<StorePath, const Blob*> moved_to;
  for (std::size_t i = 0; !files.empty() && i < inventory.blobs.size(); ++i) {
    if (const Blob& blob = inventory.blobs[i]; is_our_own_digest(blob) && blob.plain->moved_to) {
      moved_to.emplace(*blob.plain->moved_to, &blob);
    }
  }
  const std::set<std::string> incomplete = incomplete_models(inventory);
  auto earlier = std::exchange(tried_, {});
  waiting_.clear();
  expected_.clear();
  for (FileToSeal& file : files) {
    if (const auto old = moved_to.find(file.path);
        old != moved_to.end() && old->second->plain->list.parent_path() == file.directory) {
      file.moved_from = old->second->path;
    }
    if (file.model.empty()) {
      file.model = file.path.text();
    }
    if (!incomplete.contains(file.model)) {
      add(std::move(file), earlier);
    }
  }
  // What has just arrived does not wait for all that was there at the start.
  std::ranges::stable_sort(waiting_, std::greater(),
                           [](const FileToSeal& file) { return file.identity.ctime_ns; });
}

void SealQueue::add(FileToSeal file, std::map<StorePath, SealResult::Try>& earlier) {
  const auto known = earlier.find(file.path);
  const bool was_tried = known != earlier.end() && known->second.file.identity == file.identity;
  if (!was_tried || known->second.is_sealed) {
    expected_.insert(file.path.text());
    if (file.moved_from) {
      expected_.insert(file.moved_from->text());
    }
  }
  if (was_tried) {
    tried_.insert(earlier.extract(known));
  } else {
    waiting_.push_back(std::move(file));
  }
}

std::vector<FileToSeal> SealQueue::start_batch(Turn& turn) {
  if (is_running() || waiting_.empty() || !turn.has_reached(retry_.next_try)) {
    return {};
  }
  began_ = turn.now();
  return waiting_;
}

void SealQueue::take(const SealResult* result) {
  const Moment now = tasks_.now();
  const Duration took = now - std::exchange(began_, kNever);
  is_stale_ = true;
  if (result == nullptr || !result->error.empty()) {
    // A single failure may only mean that another run had the lock.
    if (result != nullptr && retry_.failures > 0 && logged_error_ != result->error) {
      logged_error_ = result->error;
      tasks_.emit({.kind = Event::Kind::warning,
                   .store = root_,
                   .message = "nothing was sealed: " + result->error +
                              "; the watch will try again, with a longer pause each time"});
    }
    policy::back_off(retry_, now);
    // The failure may come only after all was read.
    retry_.next_try += took * static_cast<std::int64_t>(10 * (retry_.failures - 1));
    return;
  }
  if (result->tries.empty()) {
    retry_.next_try = now + policy::kQuietTime / 2;
    return;
  }
  retry_ = {};
  logged_error_.clear();
  for (const SealResult::Try& one : result->tries) {
    tried_.insert_or_assign(one.file.path, one);
    log(one);
  }
}

void SealQueue::log(const SealResult::Try& one) {
  Event event{.store = root_, .path = one.file.path.text()};
  if (!one.refusal.empty()) {
    event.kind = Event::Kind::warning;
    event.message = "not sealed: " + one.refusal;
  } else if (!one.is_sealed) {
    return;
  } else if (one.earlier_digest) {
    event.message =
        "sealed again, since it was modified; its old digest was " + one.earlier_digest->text();
  } else {
    event.message = "sealed";
  }
  tasks_.emit(std::move(event));
}

bool SealQueue::will_settle(const Finding& finding) const {
  return logged_error_.empty() && expected_.contains(finding.path) &&
         (finding.kind == FindingKind::no_digest || finding.is_users_change());
}

}  // namespace blobcheck::watch
