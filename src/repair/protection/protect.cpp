#include "repair/protection/protect.h"

#include <algorithm>
#include <set>

#include "hash/hasher.h"
#include "hash/sha256.h"
#include "parity/encoder.h"
#include "platform/ownership.h"
#include "platform/safe_path_walk.h"
#include "repair/damage_scan.h"
#include "repair/protection/layout.h"
#include "repair/protection/protection_directories.h"
#include "repair/protection/record_files.h"
#include "repair/protection/retention.h"
#include "repair/quarantine/quarantine.h"
#include "repair/sources/parity.h"

namespace blobcheck::repair {
namespace {

enum class Group : std::uint8_t { copies, parity };

// One file of protection.
struct KeptFile {
  bool is_manifest_copy = false;  // Of a file without a digest, and not of a blob.
  StorePath original;
  FileIdentity identity;  // Of the original, when it was found intact.
  StorePath parent;
  std::string name;
  Digest digest;             // Of a manifest, once it was read.
  bool is_verified = false;  // In this run, and not by a stamp.
  bool may_replace = true;
  bool is_kept = false;
  bool is_other_than_original = false;  // Then it may reference blobs that nothing else does.
  bool is_written = false;
  std::optional<parity::Plan> plan;
  std::string failure;
  std::optional<std::string> previous_copy;  // Of a manifest: the one that this replaces.

  [[nodiscard]] bool is_due(Group group) const {
    return !is_kept && failure.empty() && plan.has_value() == (group == Group::parity);
  }
  [[nodiscard]] std::uint64_t size() const { return plan ? plan->file_size() : identity.size; }
};

class Protector {
 public:
  Protector(const verify::CheckContext& check, verify::CheckResult& checked,
            const ProtectOptions& options)
      : check_(check),
        report_(checked.report),
        store_(*checked.inventory),
        outcomes_(checked.outcomes),
        options_(options),
        directories_(store_, check.store.real_root, options.to, check.stop(), options.lock_share) {}

  std::vector<ProtectedFile> run() {
    list_manifests();
    list_blobs();
    wait_for_distinct_mtimes();
    for_each_due(Group::copies, &Protector::see_if_current);
    for_each_due(Group::parity, &Protector::see_if_current);
    const std::uint64_t dropped = drop_needless();
    // Copies repair the most for their room, so parity does not take theirs.
    require_room_for(Group::copies);
    for_each_due(Group::copies, &Protector::write_copy);
    require_room_for(Group::parity);
    for_each_due(Group::parity, &Protector::write_parity);
    for (const KeptFile& one : files_) {
      if (one.plan && one.is_kept && !options_.to &&
          !options_.known_intact.contains(one.original)) {
        keep_checkpoints(one);
      }
    }
    directories_.sync();
    record_files();
    add_to_report(dropped);
    std::vector<ProtectedFile> kept;
    for (const KeptFile& one : files_) {
      if (one.is_kept) {
        const auto digest = one.is_manifest_copy ? std::nullopt : std::optional(one.digest);
        kept.push_back({one.original, digest, one.is_written});
      }
    }
    return kept;
  }

 private:
  [[nodiscard]] const engine::Context& context() const { return check_.engine.context(); }

  // A manifest that is damaged and still readable shows only in the blobs that it references.
  [[nodiscard]] std::set<std::string_view> suspect_manifests() const {
    std::set<std::string_view> paths;
    for (std::size_t i = 0; i < store_.blobs.size(); ++i) {
      const auto& outcome = outcomes_[i];
      // Of another shard's blob, it is enough that the manifest references one that is there.
      if (outcome ? !outcome->is_intact()
                  : !platform::info_if_known(store_.path_to(store_.blobs[i].path))) {
        for (const Use& use : store_.blobs[i].uses) {
          paths.insert(store_.referrers[use.referrer].path.text());
        }
      }
    }
    return paths;
  }

  void list_manifests() {
    std::set<std::string_view> skipped;
    for (const Finding& finding : report_.findings) {
      if (finding.severity() != Severity::notice) {
        skipped.insert(finding.path);
      }
    }
    for (const Blob& blob : store_.blobs) {
      skipped.insert(blob.path.text());
    }
    const std::set<std::string_view> suspect = suspect_manifests();
    const bool has_missing_blob =
        std::ranges::count(report_.findings, FindingKind::missing, &Finding::kind) > 0;
    std::set<std::string_view> models;
    for (const Model& model : store_.models) {
      models.insert(model.name);
    }
    std::set<StorePath> referrers;
    std::set<StorePath> of_checked_models;
    for (const Referrer& referrer : store_.referrers) {
      referrers.insert(referrer.path);
      if (models.contains(referrer.model)) {
        of_checked_models.insert(referrer.path);
      }
    }
    // With --model, the blobs that other manifests reference were not checked.
    const bool is_narrowed = !check_.scope.models.empty() || !check_.store.is_whole();
    for (const MetadataFile& file : store_.metadata) {
      if ((!is_narrowed || of_checked_models.contains(file.path)) &&
          skipped.insert(file.path.text()).second &&
          !platform::link_target(store_.path_to(file.path))) {
        files_.push_back({.is_manifest_copy = true,
                          .original = file.path,
                          .identity = file.identity,
                          .parent = own_parent_of(store_, file.path),
                          .name = name_of_manifest_copy(file.path),
                          .may_replace = !suspect.contains(file.path.text()) &&
                                         !(has_missing_blob && !referrers.contains(file.path))});
      }
    }
  }

  void list_blobs() {
    std::set<std::pair<StorePath, std::string>> listed;
    for (std::size_t i = 0; i < store_.blobs.size(); ++i) {
      const Blob& blob = store_.blobs[i];
      const auto& outcome = outcomes_[i];
      left_out_ += outcome && !outcome->is_intact() ? 1U : 0U;
      if (!outcome || !outcome->is_intact() || outcome->info.size() == 0 ||
          !listed.emplace(options_.to ? StorePath() : blob.quarantine_parent, blob.digest.hex)
               .second) {
        continue;
      }
      KeptFile& one = files_.emplace_back(
          KeptFile{.original = blob.path,
                   .identity = outcome->info.identity,
                   .parent = blob.quarantine_parent,
                   .name = name_of_copy(blob.digest),
                   .digest = blob.digest,
                   .is_verified = outcome->status == engine::Outcome::Status::verified});
      if (one.identity.size > (blob.is_manifest ? kMaxManifestBytes : kLargestCopy)) {
        one.name = name_of_parity(blob.digest);
        one.plan = parity::plan_for(one.identity.size, options_.parity_percent);
      }
    }
  }

  // Or a write just after this run could leave a file with the mtime that is recorded for it.
  void wait_for_distinct_mtimes() const {
    for (const MetadataFile& file : store_.metadata) {
      wait_for_later_mtime(file.identity.mtime_ns, check_.stop());
    }
    for (std::size_t i = 0; i < store_.blobs.size(); ++i) {
      if (outcomes_[i] && store_.blobs[i].plain) {
        wait_for_later_mtime(outcomes_[i]->info.identity.mtime_ns, check_.stop());
      }
    }
  }

  void record_files() {
    using Role = state::FileRecord::Role;
    std::map<StorePath, state::FileRecords> fresh;
    std::map<StorePath, state::FileRecords> plain;
    for (const KeptFile& one : files_) {
      if (one.is_manifest_copy && one.is_kept && !one.is_other_than_original &&
          !one.digest.hex.empty()) {
        set_record(fresh[directories_.holder_of(one.parent)], one.original, Role::metadata,
                   one.digest, one.identity);
      }
    }
    for (std::size_t i = 0; i < store_.blobs.size(); ++i) {
      if (const Blob& blob = store_.blobs[i];
          blob.plain && outcomes_[i] && outcomes_[i]->is_intact()) {
        set_record(fresh[directories_.holder_of(blob.quarantine_parent)], blob,
                   outcomes_[i]->info.identity);
        set_record(plain[blob.quarantine_parent], blob, outcomes_[i]->info.identity);
      }
    }
    for (const auto& [directory, blob] : blobs_by_revision(store_)) {
      fresh[directories_.holder_of(blob->quarantine_parent)].files.emplace(
          directory, state::FileRecord{Role::revision, blob->digest});
    }
    for (const auto& [parent, records] : plain) {
      directories_.record_in_store_too(parent, records);
    }
    for (const auto& of_parent : fresh) {
      directories_.update_records(of_parent.first, [&](state::FileRecords& records) {
        merge_records(of_parent.second, records);
        std::erase_if(records.files, [&](const auto& entry) {
          return retention_ && !retention_->needs(entry.first, entry.second);
        });
      });
    }
  }

  void for_each_due(Group group, void (Protector::*work)(KeptFile&)) {
    // Each copy waits for its sync, and a file system commits many at once. Parity has its own
    // threads.
    constexpr std::size_t kLeastThreads = 8;
    const Threads threads{&context().pool, group == Group::parity
                                               ? 1
                                               : std::max(kLeastThreads, context().settings.jobs)};
    const auto attempt = [&](std::size_t i) {
      KeptFile& one = files_[i];
      if (!one.is_due(group)) {
        return;
      }
      try {
        if (context().stop.is_met()) {
          throw Stopped();
        }
        (this->*work)(one);
      } catch (const Failure& failure) {
        one.failure = failure.message();
      } catch (const Stopped&) {
        one.failure = kStoppedMessage;
      }
    };
    threads.for_each(files_.size(), attempt, Threads::kShortTasks);
  }

  [[nodiscard]] platform::File open_original(const KeptFile& one) const {
    platform::File file = platform::open_guarded(store_.path_to(one.original));
    require_unchanged(one, file);
    return file;
  }

  static void require_unchanged(const KeptFile& one, const platform::File& file) {
    if (file.info().identity != one.identity) {
      throw changed_after_check();
    }
  }

  [[nodiscard]] static std::string content_of_copy(KeptFile& one, const platform::File& original) {
    std::string bytes = original.read_all(kMaxManifestBytes).value_or("");
    require_unchanged(one, original);
    if (one.is_manifest_copy) {
      // No digest would show a misread, and a repair would then write it over the intact manifest.
      if (original.read_all(kMaxManifestBytes) != bytes) {
        require_unchanged(one, original);
        throw Refusal(engine::kReadsDisagree);
      }
      one.digest = hash::sha256(bytes);
      return encode_manifest_copy(one.original, bytes);
    }
    if (hash::digest_of(one.digest.algorithm, bytes) != one.digest) {
      throw changed_after_check();
    }
    return bytes;
  }

  void see_if_current(KeptFile& one) {
    const auto directory = directories_.find(one.parent);
    const auto info = directory ? directory->info(one.name) : std::nullopt;
    if (!info || info->type != FileType::regular) {
      return;
    }
    if (options_.known_intact.contains(one.original)) {
      one.is_kept = true;
      return;
    }
    try {
      platform::File kept = platform::open_guarded(directory->path_to(one.name));
      if (one.plan) {
        const auto file = open_parity(std::move(kept), one.digest);
        if (file && file->plan().blob_size == one.identity.size &&
            file->plan().parity_bytes() >= one.plan->parity_bytes()) {
          one.plan = file->plan();
          one.is_kept = file->is_intact(context().threads());
        }
        return;
      }
      const std::string bytes = kept.read_all(2 * kMaxManifestBytes).value_or("");
      const bool is_same = bytes == content_of_copy(one, open_original(one));
      if (!is_same && decode_manifest_copy(bytes, one.original)) {
        one.previous_copy = bytes;
      }
      one.is_other_than_original = one.previous_copy && !one.may_replace;
      one.is_kept = is_same || one.is_other_than_original;
    } catch (const platform::Error& error) {
      // What cannot be read repairs nothing, but a temporary fault must not cost an older manifest.
      if (error.kind() != ErrorKind::device_fault || !one.may_replace) {
        throw;
      }
    }
  }

  void publish(KeptFile& one, const platform::File& original,
               const std::function<void(const platform::File&)>& fill) {
    const platform::Directory& directory = directories_.make(one.parent);
    if (!platform::may_copy_into(directory.info(), original.info())) {
      throw platform::Error(platform::Operation::read, original.path(),
                            platform::usual_error(ErrorKind::denied));
    }
    directories_.publish(one.parent, one.name, original, fill);
    one.is_kept = one.is_written = true;
  }

  void write_copy(KeptFile& one) {
    const platform::File original = open_original(one);
    const std::string bytes = content_of_copy(one, original);
    // No digest says which of the two is correct.
    if (one.previous_copy) {
      KeptFile previous{.parent = one.parent, .name = name_of_previous_copy(one.original)};
      publish_bytes(previous, original, *one.previous_copy);
    }
    publish_bytes(one, original, bytes);
  }

  void publish_bytes(KeptFile& one, const platform::File& original, std::string_view bytes) {
    publish(one, original,
            [&](const platform::File& file) { file.write(std::as_bytes(std::span(bytes)), 0); });
  }

  void write_parity(KeptFile& one) {
    const platform::File original = open_original(one);
    if (!one.is_verified && !check_.engine.probe(original.path(), one.digest).is_intact()) {
      throw Refusal(
          "it looks unchanged, but did not match its digest when it was read; check it without "
          "--quick");
    }
    const auto mode =
        context().settings.from_disk ? platform::ReadMode::direct : platform::ReadMode::cached;
    const parity::Read read_blob =
        read_for_parity(open_same_file(original, mode, context().disk), check_.engine);
    const parity::Read read = [&](std::span<std::byte> buffer, std::uint64_t offset) {
      if (!read_blob(buffer, offset)) {
        require_unchanged(one, original);
        throw platform::Error(platform::Operation::read, original.path(),
                              platform::usual_error(ErrorKind::device_fault));
      }
      return true;
    };
    publish(one, original, [&](const platform::File& file) {
      const auto write = [&](std::span<const std::byte> bytes, std::uint64_t offset) {
        file.write(bytes, offset);
      };
      const bool is_valid =
          parity::encode(*one.plan, one.digest, read, write, context().threads()) &&
          matches_second_read(one, file, read);
      require_unchanged(one, original);
      if (!is_valid) {
        throw Refusal(engine::kReadsDisagree);
      }
    });
  }

  // Parity is made from another read than the one that was hashed. One misread bit would give
  // parity that looks intact and repairs nothing, and that would replace the old file.
  [[nodiscard]] bool matches_second_read(const KeptFile& one, const platform::File& draft,
                                         const parity::Read& blob) const {
    const auto read_draft = [&](std::span<std::byte> buffer, std::uint64_t offset) {
      return draft.read(buffer, offset) == buffer.size();
    };
    const auto written = parity::ParityFile::open(read_draft, draft.info().size(), one.digest);
    return written && written->locate(blob, context().threads()).wrong.empty();
  }

  // They go with a copy of the store. They only save time, so a failure is not reported.
  void keep_checkpoints(const KeptFile& one) try {
    state::StoreState* const state = context().state;
    const auto checkpoints = state != nullptr ? state->checkpoints(one.digest) : std::nullopt;
    if (!checkpoints || context().stop.is_met()) {
      return;
    }
    const std::string name = state::name_of_kept_checkpoints(one.digest);
    const std::string bytes = state::encode(*checkpoints);
    if (platform::read_if_possible(directories_.path_of(one.parent) / name, bytes.size()) !=
        bytes) {
      KeptFile beside{.parent = one.parent, .name = name};
      publish_bytes(beside, open_original(one), bytes);
    }
  } catch (const Failure&) {
    return;
  }

  // Without room for all the files that are due, each of them fails.
  void require_room_for(Group group) {
    constexpr std::uint64_t kBlock = 4 * kKiB;
    std::vector<KeptFile*> due;
    std::uint64_t needed = 0;
    std::uint64_t to_read = 0;
    for (KeptFile& one : files_) {
      if (one.is_due(group)) {
        due.push_back(&one);
        needed += (one.size() / kBlock + 1) * kBlock;
        to_read += one.identity.size;
      }
    }
    const std::uint64_t room = due.empty() ? 0 : directories_.free_bytes(due.front()->parent);
    for (std::size_t i = 0; room < needed && i < due.size(); ++i) {
      due[i]->failure = not_enough_space(directories_.path_of(due.front()->parent), needed, room) +
                        "; give a lower --parity, or use --to with a directory on another disk";
    }
    // A blob is read again to check its new parity.
    context().meter.begin(Activity::protecting, group == Group::parity ? 2 * to_read : to_read);
  }

  std::uint64_t drop_needless() {
    if (!check_.has_every_model() || check_.scope.shard || check_.scope.ignores_absent ||
        check_.stop().is_met()) {
      return 0;
    }
    const auto hides_a_use = [](const Finding& finding) {
      return finding.kind == FindingKind::manifest_invalid ||
             finding.kind == FindingKind::unreadable;
    };
    if (std::ranges::any_of(store_.findings, hides_a_use) ||
        std::ranges::any_of(files_, &KeptFile::is_other_than_original) ||
        std::ranges::any_of(store_.blobs, &Blob::is_unread_manifest)) {
      report_.notes.emplace_back(
          "No old recovery data was deleted, because a manifest may be damaged and may still need "
          "it.");
      return 0;
    }
    if (options_.to && store_.blobs.empty()) {
      report_.notes.emplace_back(
          "The store is empty, as if its disk were not mounted, so nothing was deleted from the "
          "--to directory.");
      return 0;
    }
    if (report_.verdict() != Verdict::clean) {
      return 0;
    }
    Retention& retention = retention_.emplace(store_);
    for (const StorePath& parent :
         options_.to ? std::vector{StorePath()} : store_.quarantine_parents) {
      retention.keep_for(state::load_file_records(directories_.records_path(parent)));
    }
    if (!retention.unlisted().empty()) {
      report_.notes.emplace_back(fmt::format(
          "{} had a digest that the store no longer lists, so it was not fully checked. Its "
          "recovery data is kept for as long as it exists.",
          *retention.unlisted().begin()));
    }
    // Where no manifest references the blobs, only the quarantine shows that one is still wanted.
    for (const QuarantinedFile& item : quarantined_files(store_)) {
      if (!store_.knows_every_use) {
        retention.keep(item.digest);
      }
    }
    return directories_.drop_all_but(
        [&](const std::string& name) { return retention.needs(name); });
  }

  void add_to_report(std::uint64_t dropped) {
    std::vector<const KeptFile*> kept;
    std::vector<const KeptFile*> failed;
    for (const KeptFile& one : files_) {
      (one.is_kept ? kept : failed).push_back(&one);
    }
    if (!kept.empty()) {
      report_.notes.emplace_back(summary_of(kept, dropped));
    } else if (failed.empty()) {
      report_.notes.emplace_back(
          "Nothing was protected, because no file here has a digest that it matches.");
    }
    if (!failed.empty()) {
      const std::size_t more = failed.size() - 1;
      report_.errors.emplace_back(
          fmt::format("{} was not protected{}: {}", store_.path_to(failed[0]->original),
                      more > 0 ? ", nor " + counted(more, "other file") : "", failed[0]->failure));
    }
    report_.bytes_read = check_.engine.bytes_read();
  }

  [[nodiscard]] std::string summary_of(const std::vector<const KeptFile*>& kept,
                                       std::uint64_t dropped) const {
    std::uint64_t with_parity = 0;
    std::uint64_t written = 0;
    std::uint64_t bytes_kept = 0;
    std::uint64_t bytes_covered = 0;
    const KeptFile* largest = nullptr;
    Path location = directories_.path_of(kept.front()->parent);
    for (const KeptFile* const one : kept) {
      with_parity += one->plan ? 1U : 0U;
      written += one->is_written ? 1U : 0U;
      bytes_kept += one->size();
      bytes_covered += one->identity.size;
      if (one->plan && (largest == nullptr || one->identity.size > largest->identity.size)) {
        largest = one;
      }
      if (!options_.to && one->parent != kept.front()->parent) {
        location = store_.root;
      }
    }
    std::string text =
        fmt::format("Protected {} with {} in {}: a copy of {}, and parity for {}.",
                    format_size(bytes_covered), format_size(bytes_kept), location,
                    counted(kept.size() - with_parity, "small file"), counted(with_parity, "blob"));
    if (written == 0 && dropped == 0) {
      text += " All of it was current.";
    } else {
      text += fmt::format(" This run wrote {} and deleted {}.", counted(written, "file"), dropped);
    }
    if (largest != nullptr) {
      text += fmt::format(
          " In the largest blob ({}), parity can repair up to {} of contiguous damage. A blob that "
          "is missing or all zeros still needs a backup or the network.",
          format_size(largest->identity.size), format_size(largest->plan->longest_hole()));
    }
    if (left_out_ > 0) {
      text += fmt::format(" Skipped {} not found intact; earlier recovery data for those stays.",
                          counted(left_out_, "blob"));
    }
    if (options_.to) {
      text += " To repair from it, pass that directory to `blobcheck repair --from`.";
    }
    return text;
  }

  const verify::CheckContext& check_;
  StoreReport& report_;
  const Inventory& store_;
  const verify::Outcomes& outcomes_;
  const ProtectOptions& options_;
  ProtectionDirectories directories_;
  std::vector<KeptFile> files_;
  std::optional<Retention> retention_;  // Only in a run that may delete.
  std::uint64_t left_out_ = 0;
};

}  // namespace

std::vector<ProtectedFile> protect_store(const verify::CheckContext& context,
                                         verify::CheckResult& checked,
                                         const ProtectOptions& options) {
  const Inventory& store = *checked.inventory;
  try {
    if (!store.read_only_reason.empty() && std::ranges::none_of(store.blobs, &Blob::is_listed)) {
      throw Refusal(store.read_only_reason);
    }
    if (!store.kind.empty()) {
      return Protector(context, checked, options).run();
    }
  } catch (const Failure& failure) {
    checked.report.errors.emplace_back(
        fmt::format("{} was not protected: {}", store.root, failure.message()));
  }
  return {};
}

}  // namespace blobcheck::repair
