// A repair works in passes. Each pass tries every damaged blob that has not been tried, and is
// followed by a new check, since a repaired manifest may bring more blobs, or the origin of one.
//
// For one blob, the sources are asked in order. The first offer fills a Draft, which is verified
// against the digest before anything in the store is changed. `install` or `apply_overlay` then
// keeps the old bytes in quarantine and puts the new ones in place. A failure becomes the action of
// the blob's finding, with a typed cause from which advice/ chooses the next step.

#include "repair/blob_repairer.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "base/shell.h"
#include "platform/holders.h"
#include "platform/safe_path_walk.h"
#include "repair/damaged_blob.h"
#include "repair/in_place/choice.h"
#include "repair/in_place/overwrite.h"
#include "repair/install.h"
#include "repair/model_damage.h"
#include "repair/own_directories.h"
#include "verify/diagnosis.h"
#include "verify/progress.h"

namespace blobcheck::repair {
namespace {

RepairFailure cause_of(const Failure& failure) {
  if (const auto* const refusal = dynamic_cast<const Refusal*>(&failure)) {
    return refusal->cause();
  }
  if (const auto* const source = dynamic_cast<const net::SourceFailed*>(&failure)) {
    return as_refusal(*source).cause();
  }
  const auto* const error = dynamic_cast<const platform::Error*>(&failure);
  switch (error != nullptr ? error->kind() : ErrorKind::other) {
    case ErrorKind::no_space:
      return RepairFailure::no_room_for_copy;
    case ErrorKind::denied:
      return RepairFailure::denied;
    case ErrorKind::in_use:
      return RepairFailure::temporary;
    default:
      return RepairFailure::other;
  }
}

// Installing a file moves its change time. If more has changed, it must be read again.
std::optional<engine::Outcome> under_final_name(const WantedBlob& wanted,
                                                engine::Outcome verified) {
  const auto now = platform::info_if_known(wanted.path());
  if (!now) {
    return std::nullopt;
  }
  verified.info.identity.ctime_ns = now->identity.ctime_ns;
  if (!now->is_unchanged(verified.info)) {
    return std::nullopt;
  }
  verified.info = *now;
  return verified;
}

std::string no_room_for_patch(const WantedBlob& wanted, const std::string& cause) {
  const bool is_missed_if_absent = wanted.store.prunes_unreferenced_blobs || wanted.blob.is_listed;
  return fmt::format(
      "not even a repair in place fits: {}. Free some space, for example with {}. Or move {} to a "
      "directory on another disk{} and repair again with --from that directory",
      cause, shell_line({"blobcheck", "quarantine", "purge", wanted.store.root.string()}),
      wanted.path(), is_missed_if_absent ? "" : ", put an empty file in its place,");
}

// Whether this failure of a patch left the file as it was, and a copy might not meet it.
bool may_spare_a_copy(const Failure& failure) {
  if (const auto* const refusal = dynamic_cast<const Refusal*>(&failure)) {
    return refusal->cause() != RepairFailure::temporary;
  }
  return dynamic_cast<const platform::Error*>(&failure) != nullptr;
}

void require_only_interrupted(const WantedBlob& wanted, Overlay* overlay) {
  const QuarantinedFile* const patch = interrupted_patch_of(wanted.blob, wanted.quarantined);
  if (overlay == nullptr || patch == nullptr || !only_finishes(*patch, wanted.store, *overlay)) {
    throw Refusal(
        "a repair in place was interrupted, and the file has changed since. To replace it anyway, "
        "run `blobcheck repair` with --revert");
  }
}

class OfferOfOverlay final : public Offer {
 public:
  OfferOfOverlay(std::unique_ptr<Overlay> overlay, std::string how)
      : overlay_(std::move(overlay)), how_(std::move(how)) {}

  [[nodiscard]] bool may_wait_for_server() const override { return false; }
  std::string describe() override { return how_; }
  std::string supply(Draft& copy) override {
    std::exchange(overlay_, nullptr)->copy_to(copy);
    return how_;
  }

 private:
  std::unique_ptr<Overlay> overlay_;
  std::string how_;
};

void require_intact(Draft& draft) {
  if (!draft.is_intact()) {
    throw Refusal("its new copy did not read back as it was written; check the disk");
  }
}

}  // namespace

verify::CheckResult BlobRepairer::repair_all(const verify::CheckContext& view,
                                             verify::CheckResult checked,
                                             Sources::Reach for_missing) {
  checked_ = std::move(checked);
  for_missing_ = for_missing;
  // Until its manifest is repaired and read, a blob has neither a size nor an origin. This ends,
  // since each blob is tried once and looked at again once.
  while (try_all(Pass::manifests) || try_all(Pass::other_blobs) || try_parts_without_digest()) {
    ++changes_;
    std::optional<verify::Observations> fresh = verify::refresh(view, checked_);
    if (!fresh) {
      leave_repaired_manifests_unchecked();
      fresh = static_cast<verify::Observations&&>(checked_);
    }
    checked_ = {};
    checked_ = verify::check(view, std::move(*fresh));
  }
  return std::exchange(checked_, {});
}

bool BlobRepairer::try_all(Pass pass) {
  bool has_changed = false;
  // One blob may have been renamed over another.
  for (std::size_t i = 0; i < store().blobs.size(); ++i) {
    if (const auto& outcome = checked_.outcomes[i];
        outcome && verify::only_differs_from_its_name(*outcome)) {
      sources_.local_files().add_damaged(store().path_to(store().blobs[i].path), *outcome);
    }
  }
  for (const auto& [finding, index] : damaged_blobs_in(checked_.report, store())) {
    const bool is_in_pass = store().blobs[index].is_manifest == (pass == Pass::manifests);
    const bool may_be_half_patched =
        finishes_patch(*finding) &&
        interrupted_patch_of(store().blobs[index], quarantined_files_if_known(store())) != nullptr;
    if ((is_left_to_user(store().blobs[index], *finding, options_) && !may_be_half_patched) ||
        (for_missing_ == Sources::Reach::this_machine &&
         may_be_an_edit(store().blobs[index], *finding))) {
      continue;
    }
    if (calls_for_repair(*finding) && is_in_pass && !actions_.contains(finding->path) &&
        selects(selection_, finding->path)) {
      has_changed |= try_one(*finding, index);
    }
  }
  return has_changed;
}

bool BlobRepairer::try_one(const Finding& finding, std::size_t index) {
  const Blob& blob = store().blobs[index];
  const engine::Outcome judged = checked_.outcomes[index].value_or(engine::Outcome());
  if (const Blob* const target = blob_behind_symlink(store(), blob)) {
    symlinks_[finding.path] = target->path.text();
    return false;
  }
  if (blob.uses.empty()) {
    tried_without_use_.push_back(finding.path);
  }
  const bool has_changed = attempt(finding.path, [&] {
    prepare(store(), blob.path.parent(), store().read_only_reason_for(blob));
    if (deserves_another_look(blob, judged) && looked_again_.insert(blob.path).second) {
      actions_.erase(finding.path);
      verify::set_outcome(context_, checked_, index, std::nullopt);
      return true;
    }
    if (!options_.dry_run) {
      platform::require_not_held(store().path_to(blob.path));  // Or the fetch would be in vain.
    }
    if (blob.plain) {
      require_no_symlink(store().path_to(blob.path));
      require_no_writer(store().path_to(blob.path));
    }
    Finding tried = finding;
    std::optional<engine::Outcome> verified;
    if (blob.symlink_target) {
      put_symlink_back(want(blob, judged, finding), tried);
    } else {
      verified = put_bytes_back(want(blob, judged, finding), tried);
    }
    conclude(std::move(tried));
    if (!options_.dry_run) {
      verify::set_outcome(context_, checked_, index, std::move(verified));
      note_new_change_time(checked_, judged.info);
    }
    return !options_.dry_run;
  });
  // A failure may have come after the copy got its name, or in the middle of a patch.
  if (!has_changed && !options_.dry_run && !stop().is_met() && has_changed_since(blob, judged)) {
    verify::set_outcome(context_, checked_, index, std::nullopt);
    return true;
  }
  return has_changed;
}

bool BlobRepairer::try_parts_without_digest() {
  std::unordered_map<std::string_view, const Blob*> parts;
  for (const UndigestedFile& file : store().undigested) {
    if (file.once_known && !actions_.contains(file.path.text())) {
      parts.emplace(file.path.text(), file.once_known.get());
    }
  }
  bool has_changed = false;
  for (const Finding& finding : checked_.report.findings) {
    if (const auto part = parts.find(finding.path);
        part != parts.end() && selects(selection_, finding.path)) {
      has_changed |= attempt(finding.path, [&] { return fetch_part(*part->second, finding); });
    }
  }
  return has_changed;
}

bool BlobRepairer::fetch_part(Blob blob, Finding finding) {
  const stores::ApplicationRules& rules = context_.store.rules;
  const net::Address origin = sources_.origin_of(store(), blob);
  prepare(store(), blob.path.parent(), store().read_only_reason_for(blob));
  if (options_.dry_run) {
    note_action(finding.path,
                {Action::Kind::planned,
                 fmt::format("would ask {} for its digest, and then fetch it", origin.shown)});
    return false;
  }
  lock_.release();
  finding.digest = blob.digest = sources_.network().ask_digest(origin, rules);
  lock_.take();
  blob.symlink_target = blob.symlink_target.value() / blob.digest.hex;
  put_symlink_back(want(blob, {.status = engine::Outcome::Status::absent}, finding), finding);
  conclude(std::move(finding));
  return true;
}

bool BlobRepairer::attempt(const std::string& path, const std::function<bool()>& work) {
  actions_[path];
  try {
    return work();
  } catch (const Stopped&) {
    note_action(path,
                {Action::Kind::not_repaired, kRepairStoppedMessage, RepairFailure::temporary});
  } catch (const Failure& failure) {
    note_action(path, {Action::Kind::not_repaired, failure.message(), cause_of(failure)});
    if (dynamic_cast<const HalfPatched*>(&failure) != nullptr) {
      half_patched_[path] = failure.message();
    }
  }
  return false;
}

void BlobRepairer::prepare(const Inventory& inventory, const StorePath& directory,
                           const std::string& read_only_reason) {
  if (!read_only_reason.empty()) {
    throw Refusal(read_only_reason);
  }
  if (stop().is_met()) {
    throw Stopped();
  }
  require_inside(inventory, directory);
  if (!options_.dry_run) {
    lock_.take();
  }
  if (!quarantined_) {
    std::vector<QuarantinedFile> all = quarantined_files_if_known(inventory);
    sources_.local_files().add_quarantine(inventory, all);
    quarantined_.emplace();
    for (QuarantinedFile& item : all) {
      (*quarantined_)[item.digest.hex].push_back(std::move(item));
    }
  }
}

WantedBlob BlobRepairer::want(const Blob& blob, const engine::Outcome& judged,
                              const Finding& finding) const {
  const auto own = quarantined_->find(blob.digest.hex);
  return {store(),
          context_.store.rules,
          own == quarantined_->end() ? std::span<const QuarantinedFile>() : own->second,
          blob,
          judged,
          finding.found_at,
          finding.declared_size};
}

std::optional<engine::Outcome> BlobRepairer::put_bytes_back(const WantedBlob& wanted,
                                                            Finding& finding) {
  const bool is_absent =
      wanted.judged.status == engine::Outcome::Status::absent && wanted.quarantined.empty();
  std::optional<engine::Outcome> verified;
  sources_.try_offers(wanted, is_absent ? for_missing_ : Sources::Reach::anywhere,
                      [&](const WantedBlob& sized, Offer& offer) {
                        if (options_.dry_run) {
                          plan(sized, offer, finding);
                          return;
                        }
                        refuse_if_given_up(stop());
                        lock_.take();
                        verified = take_offer(sized, offer, finding);
                      });
  return verified;
}

// Without --revert, only a file that looks edited because a patch was cut short comes this far.
bool BlobRepairer::finishes_patch(const Finding& finding) const {
  return finding.modified && !options_.revert;
}

void BlobRepairer::plan(const WantedBlob& wanted, Offer& offer, Finding& finding) const {
  const Method method = method_for(wanted, finding, checked_.report, options_);
  const bool is_in_place = method != Method::copy || finishes_patch(finding);
  std::string how = offer.describe();
  if (finishes_patch(finding)) {
    how += ", in place, if only an interrupted repair has written to it";
  } else if (method == Method::patch_if_small) {
    how += ", in place if it is writable and at most a quarter of it is damaged";
  } else if (is_in_place) {
    how += ", in place";
  }
  finding.actions = {{Action::Kind::planned, how}};
  const std::uint64_t size = wanted.size.value_or(wanted.judged.info.size());
  constexpr std::uint64_t kSmallestPatch = 3 * platform::kPageBytes;  // Journal, old bytes, record.
  if (const auto lack =
          lack_of_room_for_copy(store(), wanted.blob, is_in_place ? kSmallestPatch : size)) {
    finding.actions.push_back(
        {Action::Kind::remark, is_in_place ? no_room_for_patch(wanted, *lack) : *lack});
  }
}

std::optional<engine::Outcome> BlobRepairer::take_offer(const WantedBlob& wanted, Offer& offer,
                                                        Finding& finding) {
  const Method method = finishes_patch(finding)
                            ? Method::patch
                            : method_for(wanted, finding, checked_.report, options_);
  std::unique_ptr<Overlay> proven;
  std::string how;
  // Gives false if a copy is to be tried instead.
  const auto succeeds = [&](const auto& step) {
    try {
      step();
      return true;
    } catch (const Failure& failure) {
      if (cause_of(failure) == RepairFailure::no_room_for_copy) {
        throw Refusal(no_room_for_patch(wanted, failure.message()));
      }
      if (method == Method::patch || !may_spare_a_copy(failure)) {
        throw;
      }
      return false;
    }
  };
  if (method != Method::copy) {
    succeeds([&] { proven = fill_overlay(wanted, offer, how); });
  }
  if (finishes_patch(finding)) {
    require_only_interrupted(wanted, proven.get());
    finding.modified = false;
    finding.message = "an earlier repair in place was interrupted";
  }
  if (!proven) {
    return replace_with_copy(wanted, offer, finding);
  }
  refuse_to_replace_another_version(wanted, *proven);
  lock_.take();
  finding.actions = {
      {.kind = Action::Kind::repaired, .detail = how + ", in place", .is_patch = true}};
  if ((method == Method::patch || is_small_patch(*proven)) &&
      succeeds([&] { apply_overlay(wanted, *proven, finding, context_.engine.context()); })) {
    return proven->prove_target();
  }
  OfferOfOverlay same_bytes(std::move(proven), how);
  return replace_with_copy(wanted, same_bytes, finding);
}

std::unique_ptr<Overlay> BlobRepairer::fill_overlay(const WantedBlob& wanted, Offer& offer,
                                                    std::string& how) {
  std::unique_ptr<Overlay> overlay = Overlay::on(wanted, context_.engine);
  if (!overlay) {
    return nullptr;
  }
  if (offer.may_wait_for_server()) {
    lock_.release();
  }
  how = offer.supply(*overlay);
  if (!overlay->is_intact() && !overlay->read_fault().empty()) {
    throw Refusal(overlay->read_fault());
  }
  require_intact(*overlay);
  return overlay;
}

std::optional<engine::Outcome> BlobRepairer::replace_with_copy(const WantedBlob& wanted,
                                                               Offer& offer, Finding& finding) {
  lock_.take();
  StagedCopy copy(store(), wanted.blob, context_.engine);
  if (offer.may_wait_for_server() && copy.reserve()) {
    lock_.release();
  }
  finding.actions = {{Action::Kind::repaired, offer.supply(copy)}};
  require_intact(copy);
  refuse_to_replace_another_version(wanted, copy);
  lock_.take();
  engine::Outcome verified = copy.outcome();
  install(wanted, copy, finding, stop());
  return under_final_name(wanted, std::move(verified));
}

// Only sampled ranges have called such a file damaged, and they can miss a few trained tensors. Or
// only a sidecar has, which may describe a file that had this name before.
void BlobRepairer::refuse_to_replace_another_version(const WantedBlob& wanted,
                                                     Draft& published) const {
  const Blob& blob = wanted.blob;
  if (options_.revert || !blob.plain || !may_never_have_matched(*blob.plain) || !blob.format ||
      wanted.judged.status != engine::Outcome::Status::mismatch) {
    return;
  }
  const bool is_another_version = looks_like_another_version(
      platform::open_guarded(wanted.path()), *blob.format, *published.open(), context_.engine,
      /*minds_header=*/blob.plain->source != PlainFile::Source::publisher);
  if (is_another_version) {
    published.discard();
    throw Refusal(
        "it is a valid model that differs from the published file in whole tensors or in its "
        "metadata, so it looks like another version, a fine-tune or an edit. To replace it anyway, "
        "run `blobcheck repair` with "
        "--revert");
  }
}

void BlobRepairer::put_symlink_back(const WantedBlob& symlink, Finding& finding) {
  using Status = engine::Outcome::Status;
  Blob stored = symlink.blob;
  stored.path = std::exchange(stored.symlink_target, std::nullopt).value();
  require_inside(store(), stored.path.parent());
  // Nothing is written to it, so the page cache alone must not vouch for it.
  engine::Context context = context_.engine.context();
  context.settings.from_disk = true;
  context.settings.quick = false;
  const engine::Outcome there = ChildEngine(context_.engine, store().root, context)
                                    .inspect({{stored.path, stored.digest}})
                                    .front();
  if (there.status == Status::not_reached || there.status == Status::unstable) {
    throw Stopped();
  }
  std::string linked =
      fmt::format("{} it to {}", options_.dry_run ? "would link" : "linked", stored.path);
  if (!there.is_intact()) {
    Finding of_bytes = finding;
    put_bytes_back(want(stored, there, finding), of_bytes);
    linked = of_bytes.actions.front().detail + ", and " + linked;
  }
  finding.actions = {{options_.dry_run ? Action::Kind::planned : Action::Kind::repaired, linked}};
  if (!options_.dry_run) {
    install_symlink(symlink, finding, stop());
  }
}

void BlobRepairer::conclude(Finding finding) {
  if (options_.dry_run) {
    actions_[finding.path] = std::move(finding.actions);
  } else {
    note_repaired(std::move(finding));
  }
}

void BlobRepairer::note_repaired(Finding finding) {
  if (finding.quarantined_to) {
    sources_.local_files().note_moved(
        StorePath::parse_or_top(finding.path).under(context_.store.root),
        finding.quarantined_to->under(context_.store.root));
  }
  if (context_.progress != nullptr) {
    context_.progress->note_change(finding);
  }
  half_patched_.erase(finding.path);
  repaired_.push_back(std::move(finding));
}

void BlobRepairer::forget_failures_without_origin() {
  for (const std::string& path : std::exchange(tried_without_use_, {})) {
    actions_.erase(path);
  }
}

void BlobRepairer::add_actions(StoreReport& report) const {
  for (Finding& finding : report.findings) {
    const bool is_of_file = calls_for_repair(finding) &&
                            finding.kind != FindingKind::manifest_size &&
                            finding.kind != FindingKind::unloadable;
    const auto symlink = symlinks_.find(finding.path);
    if (const auto tried =
            actions_.find(symlink == symlinks_.end() ? finding.path : symlink->second);
        is_of_file && tried != actions_.end()) {
      finding.actions = tried->second;
    }
  }
}

std::set<std::string> BlobRepairer::written_paths() const {
  std::set<std::string> paths;
  for (const Finding& finding : repaired_) {
    paths.insert(finding.path);
  }
  for (const auto& [path, cause] : half_patched_) {
    paths.insert(path);
  }
  for (const auto& [symlink, target] : symlinks_) {
    if (paths.contains(target)) {
      paths.insert(symlink);
    }
  }
  return paths;
}

void BlobRepairer::add_unsynced_patches(StoreReport& report) const {
  for (const auto& [path, cause] : half_patched_) {
    if (std::ranges::count(report.findings, path, &Finding::path) == 0) {
      report.errors.emplace_back(cause);
    }
  }
}

// There was no time to read the blobs that they reference.
void BlobRepairer::leave_repaired_manifests_unchecked() {
  for (std::size_t i = 0; i < store().blobs.size(); ++i) {
    if (const auto& outcome = checked_.outcomes[i];
        store().blobs[i].is_unread_manifest && outcome && outcome->is_intact()) {
      verify::set_outcome(context_, checked_, i, std::nullopt);
    }
  }
}

bool BlobRepairer::has_changed_since(const Blob& blob, const engine::Outcome& judged) const {
  const auto now = platform::info_if_known(store().path_to(blob.path));
  if (judged.status == engine::Outcome::Status::absent) {
    return now.has_value();
  }
  return !now || !now->is_unchanged(judged.info);
}

// Another program may have repaired it since the check, and a read error may have been temporary.
bool BlobRepairer::deserves_another_look(const Blob& blob, const engine::Outcome& judged) {
  if (has_changed_since(blob, judged)) {
    return true;
  }
  if (judged.status != engine::Outcome::Status::unreadable) {
    return false;
  }
  const platform::File file = platform::File::open_to_read(store().path_to(blob.path));
  if (!scan_for_damage(file, judged.info.size(), context_.engine).unreadable.empty()) {
    return false;
  }
  if (looked_again_.contains(blob.path)) {
    throw Refusal("its read errors come and go, so it may be intact; check the disk");
  }
  return true;
}

}  // namespace blobcheck::repair
