#include "repair/protection/protect.h"

#include <algorithm>
#include <set>

#include "domain/messages/healing.h"
#include "hash/hasher.h"
#include "parity/encoder.h"
#include "platform/ownership.h"
#include "platform/safe_path_walk.h"
#include "repair/protection/manifest_copy.h"
#include "repair/protection/parity_access.h"
#include "repair/protection/places.h"
#include "repair/protection/protection_directories.h"
#include "repair/protection/recording.h"
#include "repair/protection/retention.h"
#include "repair/quarantine/quarantine.h"
#include "repair/survey.h"

namespace blobcheck::repair {
namespace {

constexpr std::uint64_t kLargestCopy = kMiB;

// One file of protection.
struct KeptFile {
  enum class Kind : std::uint8_t { manifest_copy, copy, parity };

  Kind kind = Kind::copy;
  StorePath original;
  FileIdentity identity;  // Of the original, when it was found intact.
  StorePath parent;
  std::string name;
  Digest digest;             // Of a manifest, once it was read.
  bool is_verified = false;  // In this run, and not by a stamp.
  bool may_replace = true;
  bool is_kept = false;
  bool is_other_than_original = false;  // Then it may name blobs that nothing else does.
  bool is_written = false;
  std::optional<parity::Plan> plan;
  Message failure;
  std::optional<std::string> previous_copy;  // Of a manifest: the one that this replaces.

  [[nodiscard]] std::uint64_t size() const { return plan ? plan->file_size() : identity.size; }
};

class Protector {
 public:
  Protector(StoreReport& report, verify::Checker& checker, const ProtectOptions& options)
      : report_(report),
        checker_(checker),
        store_(checker.inventory()),
        options_(options),
        directories_(store_, checker.store().real_root, options.to, context().stop,
                     options.lock_share) {}

  std::vector<ProtectedFile> run() {
    list_manifests();
    list_blobs();
    wait_for_distinct_mtimes(checker_);
    for_each_in_parallel([](const KeptFile& one) { return !one.plan; }, &Protector::see_if_current);
    for_each_in_turn([](const KeptFile& one) { return one.plan.has_value(); },
                     &Protector::see_if_current);
    const std::uint64_t dropped = drop_needless();
    // Copies repair the most for their room, so parity does not take theirs.
    if (has_room_for(false)) {
      for_each_in_parallel([](const KeptFile& one) { return !one.is_kept && !one.plan; },
                           &Protector::write_copy);
    }
    if (has_room_for(true)) {
      for_each_in_turn([](const KeptFile& one) { return !one.is_kept && one.plan; },
                       &Protector::write_parity);
    }
    for (const KeptFile& one : files_) {
      if (one.plan && one.is_kept && !options_.to &&
          !options_.known_intact.contains(one.original)) {
        keep_checkpoints(one);
      }
    }
    directories_.sync();
    record_protected_files(checker_, copied_manifests(), directories_, retention_);
    tell(dropped);
    std::vector<ProtectedFile> kept;
    for (const KeptFile& one : files_) {
      if (one.is_kept) {
        const bool is_blob = one.kind != KeptFile::Kind::manifest_copy;
        kept.push_back(
            {one.original, is_blob ? std::optional(one.digest) : std::nullopt, one.is_written});
      }
    }
    return kept;
  }

 private:
  using Work = void (Protector::*)(KeptFile&);
  using Choice = bool (*)(const KeptFile&);

  [[nodiscard]] const engine::Context& context() const { return checker_.context(); }

  // A manifest that is damaged and still readable shows only in the blobs that it names.
  [[nodiscard]] std::set<std::string_view> doubted_manifests() const {
    std::set<std::string_view> paths;
    for (std::size_t i = 0; i < store_.blobs.size(); ++i) {
      const auto& outcome = checker_.outcomes()[i];
      // Of another shard's blob, it is enough that the manifest names one that is there.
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
    const std::set<std::string_view> doubted = doubted_manifests();
    const bool has_missing_blob =
        std::ranges::count(report_.findings, FindingKind::missing, &Finding::kind) > 0;
    for (const MetadataFile& file : store_.metadata) {
      if (is_in_scope(file.path) && skipped.insert(file.path.text()).second &&
          !platform::link_target(store_.path_to(file.path))) {
        files_.push_back({.kind = KeptFile::Kind::manifest_copy,
                          .original = file.path,
                          .identity = file.identity,
                          .parent = own_parent_of(store_, file.path),
                          .name = name_of_manifest_copy(file.path),
                          .may_replace = !doubted.contains(file.path.text()) &&
                                         !(has_missing_blob && !is_referrer(file.path))});
      }
    }
  }

  [[nodiscard]] bool is_referrer(const StorePath& path) {
    if (referrers_.empty()) {
      for (const Referrer& referrer : store_.referrers) {
        referrers_.insert(referrer.path);
      }
    }
    return referrers_.contains(path);
  }

  // With --model, the blobs that other manifests name were not checked.
  [[nodiscard]] bool is_in_scope(const StorePath& manifest) {
    if (checker_.scope().models.empty() && checker_.store().parts.empty()) {
      return true;
    }
    if (in_scope_.empty()) {
      std::set<std::string_view> models;
      for (const Model& model : store_.models) {
        models.insert(model.name);
      }
      for (const Referrer& referrer : store_.referrers) {
        if (models.contains(referrer.model)) {
          in_scope_.insert(referrer.path);
        }
      }
    }
    return in_scope_.contains(manifest);
  }

  void list_blobs() {
    std::set<std::pair<StorePath, std::string>> listed;
    for (std::size_t i = 0; i < store_.blobs.size(); ++i) {
      const Blob& blob = store_.blobs[i];
      const auto& outcome = checker_.outcomes()[i];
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
        one.kind = KeptFile::Kind::parity;
        one.name = name_of_parity(blob.digest);
        one.plan = parity::plan_for(one.identity.size, options_.parity_percent);
      }
    }
  }

  [[nodiscard]] std::vector<MetadataFile> copied_manifests() const {
    std::vector<MetadataFile> manifests;
    for (const KeptFile& one : files_) {
      if (one.kind == KeptFile::Kind::manifest_copy && one.is_kept && !one.is_other_than_original &&
          !one.digest.hex.empty()) {
        manifests.push_back({one.original, one.identity, one.digest});
      }
    }
    return manifests;
  }

  void attempt(KeptFile& one, Work work) {
    try {
      if (context().stop.is_met()) {
        throw Stopped();
      }
      (this->*work)(one);
    } catch (const Failure& failure) {
      one.failure = failure.message();
    } catch (const Stopped&) {
      one.failure = about_repair::Plain::stopped;
    }
  }

  void for_each_in_parallel(Choice is_chosen, Work work) {
    // Each waits for its sync, and a file system commits many at once.
    constexpr std::size_t kLeastThreads = 8;
    const Threads threads{&context().pool, std::max(kLeastThreads, context().settings.jobs)};
    threads.for_each(
        files_.size(),
        [&](std::size_t i) {
          if (files_[i].failure.empty() && is_chosen(files_[i])) {
            attempt(files_[i], work);
          }
        },
        Threads::kShortTasks);
  }

  void for_each_in_turn(Choice is_chosen, Work work) {
    for (KeptFile& one : files_) {
      if (one.failure.empty() && is_chosen(one)) {
        attempt(one, work);
      }
    }
  }

  [[nodiscard]] platform::File open_original(const KeptFile& one) const {
    platform::File file = platform::open_guarded(store_.path_to(one.original));
    require_unchanged(one, file);
    return file;
  }

  static void require_unchanged(const KeptFile& one, const platform::File& file) {
    if (file.info().identity != one.identity) {
      throw Refusal(about_repair::Plain::changed_after_check);
    }
  }

  [[nodiscard]] static std::string content_of_copy(KeptFile& one, const platform::File& original) {
    std::string bytes = original.read_all(kMaxManifestBytes).value_or("");
    require_unchanged(one, original);
    if (one.kind == KeptFile::Kind::manifest_copy) {
      one.digest = hash::sha256(bytes);
      return encode_manifest_copy(one.original, bytes);
    }
    if (hash::digest_of(one.digest.algorithm, bytes) != one.digest) {
      throw Refusal(about_repair::Plain::changed_after_check);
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
      // What cannot be read repairs nothing, but a passing fault must not cost an older manifest.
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
    // No digest says which of the two is right.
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
    if (!one.is_verified && !checker_.engine().probe(original.path(), one.digest).is_intact()) {
      throw Refusal(about_healing::Plain::wrong_though_unchanged);
    }
    const auto mode =
        context().settings.from_disk ? platform::ReadMode::direct : platform::ReadMode::cached;
    const parity::Read read =
        read_for_parity(open_same_file(original, mode, context().disk), checker_.engine());
    publish(one, original, [&](const platform::File& file) {
      const auto write = [&](std::span<const std::byte> bytes, std::uint64_t offset) {
        file.write(bytes, offset);
      };
      const bool is_read = parity::encode(*one.plan, one.digest, read, write, context().threads());
      require_unchanged(one, original);
      if (!is_read) {
        throw platform::Error(platform::Operation::read, original.path(),
                              platform::usual_error(ErrorKind::device_fault));
      }
    });
  }

  // They go with a copy of the store. They only save time, so a failure is not told.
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

  // If not, those that are not kept yet have that for their failure.
  bool has_room_for(bool parity) {
    constexpr std::uint64_t kBlock = 4 * kKiB;
    std::vector<KeptFile*> due;
    std::uint64_t needed = 0;
    std::uint64_t to_read = 0;
    for (KeptFile& one : files_) {
      if (!one.is_kept && one.failure.empty() && one.plan.has_value() == parity) {
        due.push_back(&one);
        needed += (one.size() / kBlock + 1) * kBlock;
        to_read += one.identity.size;
      }
    }
    const std::uint64_t room = due.empty() ? 0 : directories_.free_bytes(due.front()->parent);
    for (std::size_t i = 0; room < needed && i < due.size(); ++i) {
      due[i]->failure = about_healing::NoRoomForProtection{
          about_repair::NotEnoughSpace{directories_.path_of(due.front()->parent), needed, room}};
    }
    context().meter.begin(Activity::protecting, to_read);
    return room >= needed;
  }

  std::uint64_t drop_needless() {
    const verify::Scope& scope = checker_.scope();
    if (!scope.models.empty() || scope.shard || scope.ignores_absent ||
        !checker_.store().parts.empty() || context().stop.is_met()) {
      return 0;
    }
    const auto hides_a_use = [](const Finding& finding) {
      return finding.kind == FindingKind::manifest_invalid ||
             finding.kind == FindingKind::unreadable;
    };
    if (std::ranges::any_of(store_.findings, hides_a_use) ||
        std::ranges::any_of(files_, &KeptFile::is_other_than_original) ||
        std::ranges::any_of(store_.blobs, &Blob::is_unread_manifest)) {
      report_.notes.emplace_back(about_healing::Plain::nothing_was_dropped);
      return 0;
    }
    if (options_.to && store_.blobs.empty()) {
      report_.notes.emplace_back(about_healing::Plain::empty_store_drops_nothing);
      return 0;
    }
    if (report_.verdict() != Verdict::clean) {
      return 0;
    }
    Retention& retention = retention_.emplace(store_);
    for (const StorePath& parent :
         options_.to ? std::vector{StorePath()} : store_.quarantine_parents) {
      retention.keep_for(directories_.records(parent));
    }
    if (!retention.unlisted().empty()) {
      report_.notes.emplace_back(Verbatim{fmt::format(
          "{} had a digest that the store no longer lists, so it was not fully checked. Its "
          "recovery data is kept for as long as it exists.",
          *retention.unlisted().begin())});
    }
    // Where no manifest names the blobs, only the quarantine tells that one is still wanted.
    for (const QuarantinedFile& item : quarantined_files(store_)) {
      if (!store_.knows_every_use) {
        retention.keep(item.digest);
      }
    }
    return directories_.drop_all_but(
        [&](const std::string& name) { return retention.needs(name); });
  }

  void tell(std::uint64_t dropped) {
    about_healing::Protected told{
        .files_dropped = dropped, .left_out = left_out_, .is_elsewhere = options_.to.has_value()};
    std::optional<about_healing::NotProtected> failed;
    for (const KeptFile& one : files_) {
      if (!one.is_kept) {
        failed = failed ? about_healing::NotProtected{failed->what, failed->cause, failed->more + 1}
                        : about_healing::NotProtected{store_.path_to(one.original), one.failure};
        continue;
      }
      const Path place = directories_.path_of(one.parent);
      told.place = told.place.empty() || told.place == place ? place : store_.root;
      ++(one.plan ? told.blobs_with_parity : told.copies);
      told.bytes_kept += one.size();
      told.bytes_covered += one.identity.size;
      told.files_written += one.is_written ? 1 : 0;
      if (one.plan && one.identity.size > told.largest_blob) {
        told.largest_blob = one.identity.size;
        told.longest_hole = one.plan->longest_hole();
      }
    }
    if (!told.place.empty()) {
      report_.notes.emplace_back(std::move(told));
    } else if (!failed) {
      report_.notes.emplace_back(about_healing::Plain::nothing_to_protect);
    }
    if (failed) {
      report_.errors.emplace_back(std::move(*failed));
    }
    report_.bytes_read = checker_.engine().bytes_read();
  }

  StoreReport& report_;
  verify::Checker& checker_;
  const Inventory& store_;
  const ProtectOptions& options_;
  ProtectionDirectories directories_;
  std::vector<KeptFile> files_;
  std::optional<Retention> retention_;  // Only in a run that may delete.
  std::set<StorePath> referrers_;
  std::set<StorePath> in_scope_;
  std::uint64_t left_out_ = 0;
};

}  // namespace

void use_records_of_protection(verify::Checker& checker, const ProtectOptions& options) {
  if (options.to) {
    checker.use_records(
        file_records_in({*options.to}, checker.inventory(), checker.store().real_root));
  }
}

std::vector<ProtectedFile> protect_store(StoreReport& report, verify::Checker& checker,
                                         const ProtectOptions& options) {
  const Inventory& store = checker.inventory();
  try {
    if (!store.read_only_reason.empty() && std::ranges::none_of(store.blobs, &Blob::is_listed)) {
      throw Refusal(store.read_only_reason);
    }
    if (!store.kind.empty()) {
      return Protector(report, checker, options).run();
    }
  } catch (const Failure& failure) {
    report.errors.emplace_back(about_healing::NotProtected{store.root, failure.message()});
  }
  return {};
}

}  // namespace blobcheck::repair
