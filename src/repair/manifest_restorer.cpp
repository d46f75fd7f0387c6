// A manifest has no digest, so a copy of it is judged by what it does. In a trial, the store is
// read as if the copy were in place, and the blobs that it references are repaired. The copy fits
// if they are then all intact, and only after the last trial is anything written.
//
// A trial lists the whole store, so it tries a copy of every manifest at once. A fault that it
// finds is traced to the manifests that brought it. Those are refused, and the rest are tried
// again. So the number of trials depends on how many copies one manifest has, and not on how many
// manifests there are. Only a fault that cannot be traced makes a trial split in two.

#include "repair/manifest_restorer.h"

#include <algorithm>
#include <unordered_map>

#include "base/shell.h"
#include "hash/sha256.h"
#include "platform/ownership.h"
#include "repair/install.h"
#include "repair/protection/layout.h"
#include "repair/quarantine/set_aside.h"

namespace blobcheck::repair {
namespace {

struct ManifestCopy {
  Path from;  // Empty for what the manifest's path implies.
  std::string bytes;
  bool is_exact = false;  // The record shows that it is what the file held.
};

// Finds the copies of manifests: in the store's own protection, and below --from.
class CopyFinder {
 public:
  CopyFinder(const stores::Store& store, const Inventory& inventory, Sources& sources,
             const RepairOptions& options)
      : store_(store), inventory_(inventory), sources_(sources), options_(options) {}

  // Likeliest first, and each content once. Throws Refusal if the only ones cannot be used.
  std::vector<ManifestCopy> copies_of(const MetadataFile& manifest) {
    const StorePath& path = manifest.path;
    copies_.clear();
    why_unused_.clear();
    if (const auto implied = inventory_.implied_metadata.find(path);
        implied != inventory_.implied_metadata.end()) {
      add({}, implied->second);
    }
    const std::string name = name_of_manifest_copy(path);
    add_protected(inventory_.path_to(protection_in(own_parent_of(inventory_, path)) / name), path);
    std::vector<SizedFile> kept = sources_.foreign_files().called(name);
    std::stable_partition(kept.begin(), kept.end(), [&](const SizedFile& file) {
      return file.path.parent_path().filename() == own_directory_;
    });
    for (const SizedFile& file : kept) {
      if (is_for_this_store(file.path.parent_path())) {
        add_protected(file.path, path);
      } else if (why_unused_.empty()) {
        why_unused_ = fmt::format(
            "the only copy was made for another store, which may have another model under this "
            "name. If that was this store before it moved, repair with {}",
            shell_line({"--from", file.path.parent_path().string()}));
      }
    }
    for (const SizedFile& file : sources_.foreign_files().called(path.text())) {
      add(file.path, read(file.path, path));
    }
    if (copies_.empty() && !options_.dry_run) {
      for (const auto& [url, bytes] : sources_.mirrors().copies_of(path, store_.rules)) {
        add(url, bytes);
      }
    }
    if (copies_.empty() && !why_unused_.empty()) {
      throw Refusal(why_unused_);
    }
    for (ManifestCopy& copy : copies_) {
      if (hash::sha256(copy.bytes) == manifest.recorded_digest) {
        copy.is_exact = true;
        return {copy};
      }
    }
    return copies_;
  }

 private:
  std::optional<std::string> read(const Path& copy, const StorePath& manifest) {
    try {
      const auto info = platform::info_of(copy);
      const auto file =
          info && info->type == FileType::regular ? sources_.opener().open(copy) : std::nullopt;
      const auto directory = platform::info_of(inventory_.path_to(manifest.parent()));
      // No digest vouches for it, so it could be any file.
      if (file && directory && platform::may_copy_into(*directory, file->info())) {
        return file->read_all(2 * kMaxManifestBytes);
      }
    } catch (const Failure& failure) {
      sources_.opener().note_problem(failure);
      why_unused_ = failure.message();
    }
    return std::nullopt;
  }

  void add(const Path& from, const std::optional<std::string>& bytes) {
    if (bytes && std::ranges::count(copies_, *bytes, &ManifestCopy::bytes) == 0) {
      copies_.push_back({from, *bytes});
    }
  }

  void add_protected(const Path& from, const StorePath& manifest) {
    const auto decoded = [&](const Path& file) {
      return decode_manifest_copy(read(file, manifest).value_or(""), manifest);
    };
    const auto bytes = decoded(from);
    // `protect` may have copied the damage. Otherwise the previous copy is just an older model.
    if (bytes &&
        bytes == platform::read_if_possible(inventory_.path_to(manifest), kMaxManifestBytes)) {
      const Path previous = from.parent_path() / name_of_previous_copy(manifest);
      add(previous, decoded(previous));
    } else {
      add(from, bytes);
    }
  }

  bool is_for_this_store(const Path& directory) {
    const auto [known, is_new] = is_ours_.try_emplace(directory);
    if (is_new) {
      // Whoever gives that very directory says that it is this store's.
      known->second =
          std::ranges::count(options_.from, directory) > 0 || is_protection_for(store_, directory);
    }
    return known->second;
  }

  const stores::Store& store_;
  const Inventory& inventory_;
  Sources& sources_;
  const RepairOptions& options_;
  const std::string own_directory_ = protection_directory_of(store_.real_root);
  std::map<Path, bool> is_ours_;
  std::vector<ManifestCopy> copies_;
  std::string why_unused_;
};

struct Candidate : UnreadableManifest {
  std::vector<ManifestCopy> copies;
  std::size_t chosen = 0;  // The copy that is on trial, or that was accepted.
  bool is_accepted = false;
  bool has_failed = false;  // For another reason than a copy that does not fit.
  std::string misfit;       // Why its first copy did not fit.

  [[nodiscard]] const ManifestCopy& copy() const { return copies[chosen]; }
};

using Candidates = std::vector<Candidate*>;

// What the copies of a trial brought that is not intact.
struct TrialFaults {
  std::map<Candidate*, Finding> traced;  // The first of each.
  bool has_untraced = false;
};

// Traces a fault at a path to the manifests on trial: the one at that path, those that reference
// the blob there, or else the only one of the fault's models.
class FaultTracer {
 public:
  FaultTracer(const Candidates& on_trial, const Inventory& inventory) : inventory_(inventory) {
    for (Candidate* const one : on_trial) {
      by_path_.emplace(one->file.path.text(), one);
      for (const std::string& model : one->finding.models) {
        by_model_.emplace(model, one);
      }
    }
  }

  [[nodiscard]] bool is_on_trial(std::string_view path) const { return by_path_.contains(path); }

  // `blob` may be null.
  void trace(const Finding& fault, const Blob* blob) {
    if (by_path_.size() == 1) {
      faults_.traced.try_emplace(by_path_.begin()->second, fault);
      return;
    }
    if (is_on_trial(fault.path)) {
      in_copies_.try_emplace(by_path_.at(fault.path), fault);
      return;
    }
    std::set<Candidate*> causes;
    for (std::size_t i = 0; blob != nullptr && i < blob->uses.size(); ++i) {
      if (const std::string& path = inventory_.referrers[blob->uses[i].referrer].path.text();
          is_on_trial(path)) {
        causes.insert(by_path_.at(path));
      }
    }
    for (std::size_t i = 0; causes.empty() && i < fault.models.size(); ++i) {
      if (by_model_.count(fault.models[i]) == 1) {
        causes.insert(by_model_.find(fault.models[i])->second);
      }
    }
    for (Candidate* const cause : causes) {
      faults_.traced.try_emplace(cause, fault);
    }
    faults_.has_untraced |= causes.empty();
  }

  // A checksum list is also at fault if it contradicts another. So a fault in a copy itself counts
  // only once the copies with damaged blobs are out of the trial.
  [[nodiscard]] TrialFaults result() const {
    return {faults_.traced.empty() ? in_copies_ : faults_.traced, faults_.has_untraced};
  }

 private:
  const Inventory& inventory_;
  std::map<std::string_view, Candidate*> by_path_;
  std::multimap<std::string_view, Candidate*> by_model_;
  TrialFaults faults_;
  std::map<Candidate*, Finding> in_copies_;
};

class ManifestRestorer {
 public:
  ManifestRestorer(const verify::CheckContext& context, verify::CheckResult checked,
                   BlobRepairer& repairer, const RepairOptions& options)
      : context_(context),
        checked_(std::move(checked)),
        latest_(checked_),
        repairer_(repairer),
        options_(options) {
    remember(checked_);
  }

  verify::CheckResult run(const std::vector<UnreadableManifest>& manifests) && {
    const std::size_t changes_before = repairer_.changes();
    CopyFinder finder(context_.store, store(), repairer_.sources(), options_);
    for (const UnreadableManifest& manifest : manifests) {
      repairer_.attempt(manifest.finding.path, [&] {
        require_no_writer(store().path_to(manifest.file.path));
        if (auto copies = finder.copies_of(manifest.file); !copies.empty()) {
          repairer_.prepare(store(), manifest.file.path.parent(), store().read_only_reason);
          candidates_.push_back({manifest, std::move(copies)});
        }
        return true;
      });
    }
    // A copy whose blobs are there comes first, since another may be of another store's model.
    try_each_copy(Trial::as_it_is, [](const Candidate& one) { return one.copies.size() > 1; });
    try_each_copy(Trial::exact, [](const Candidate& one) { return one.copies.front().is_exact; });
    try_each_copy(Trial::with_repair, [](const Candidate& /*one*/) { return true; });
    const bool has_accepted = std::ranges::any_of(candidates_, &Candidate::is_accepted);
    const std::optional<std::string> note = install_accepted();
    if (repairer_.changes() != changes_before || (has_accepted && !options_.dry_run)) {
      check_again();
    }
    if (note) {
      checked_.report.notes.emplace_back(*note);
    }
    return std::move(checked_);
  }

 private:
  enum class Trial : std::uint8_t { as_it_is, with_repair, exact };

  [[nodiscard]] const Inventory& store() const { return *checked_.inventory; }

  // How the store stands with the copies accepted so far.
  void remember(const verify::CheckResult& accepted) {
    uses_.clear();
    for (const Blob& blob : accepted.inventory->blobs) {
      uses_.emplace(blob.path, blob.uses.size());
    }
    known_faults_.clear();
    for (const Finding& finding : accepted.report.findings) {
      known_faults_.emplace(finding.path, finding.kind);
    }
  }

  // The store as it would be with the accepted copies, and with these.
  [[nodiscard]] stores::Store store_with(const Candidates& on_trial) const {
    stores::Substitutes substitutes;
    for (const Candidate& one : candidates_) {
      if (one.is_accepted) {
        substitutes.emplace(one.file.path, one.copy().bytes);
      }
    }
    for (const Candidate* const one : on_trial) {
      substitutes.emplace(one->file.path, one->copy().bytes);
    }
    stores::Store changed = context_.store;
    changed.read = [this, substitutes](stores::ReadContext reading) {
      reading.substitutes = substitutes;
      return context_.store.read(reading);
    };
    return changed;
  }

  void try_each_copy(Trial trial, bool (*is_due)(const Candidate&)) {
    for (std::size_t copy = 0;; ++copy) {
      Candidates round;
      for (Candidate& one : candidates_) {
        if (!one.is_accepted && !one.has_failed && copy < one.copies.size() && is_due(one)) {
          one.chosen = copy;
          round.push_back(&one);
        }
      }
      if (round.empty()) {
        return;
      }
      try_together(trial, std::move(round));
    }
  }

  void try_together(Trial trial, Candidates on_trial) {
    while (!on_trial.empty()) {
      TrialFaults faults;
      try {
        faults = run_trial(trial, on_trial);
      } catch (const Stopped&) {
        for (Candidate* const one : on_trial) {
          one->has_failed = true;
          repairer_.note_action(
              one->finding.path,
              {Action::Kind::not_repaired, kRepairStoppedMessage, RepairFailure::temporary});
        }
        return;
      }
      for (const auto& [one, fault] : faults.traced) {
        if (trial == Trial::with_repair && one->misfit.empty()) {
          const Path& from = one->copy().from;
          one->misfit = fmt::format(
              "{} does not fit this store, because {} would not be intact{}{}",
              from.empty() ? "the digest in its path" : fmt::format("the copy {}", from),
              fault.path, fault.message.empty() ? "" : ": ", fault.message);
        }
      }
      if (faults.traced.empty() && faults.has_untraced) {
        const auto middle = on_trial.begin() + std::ssize(on_trial) / 2;
        try_together(trial, {on_trial.begin(), middle});
        try_together(trial, {middle, on_trial.end()});
        return;
      }
      std::erase_if(on_trial, [&](Candidate* one) {
        return one->is_accepted || faults.traced.contains(one);
      });
    }
  }

  // Accepts the copies if it finds no fault. Throws Stopped.
  TrialFaults run_trial(Trial trial, const Candidates& on_trial) {
    const stores::Store changed = store_with(on_trial);
    // It has no progress, since a report on a store that hangs must not show a copy as in place.
    verify::CheckContext view{changed, context_.scope, context_.engine};
    std::optional<verify::Observations> known;
    if (!context_.stop().is_met()) {
      known = verify::refresh(view, latest_);
    }
    if (!known) {
      throw Stopped();
    }
    view.may_list_again = trial != Trial::as_it_is;  // Only a repair needs its findings confirmed.
    verify::CheckResult result = verify::check(view, std::move(*known));
    if (trial != Trial::as_it_is) {
      repairer_.forget_failures_without_origin();
      // Blobs that are gone show that the copy is out of date, and are not worth a download.
      result = repairer_.repair_all(
          view, std::move(result),
          trial == Trial::exact ? Sources::Reach::anywhere : Sources::Reach::this_machine);
      repairer_.add_actions(result.report);
    }
    TrialFaults faults = trial == Trial::exact ? TrialFaults() : faults_in(result, on_trial);
    if (faults.traced.empty() && !faults.has_untraced) {
      remember(result);
      for (Candidate* const one : on_trial) {
        one->is_accepted = true;
      }
    }
    latest_ = {std::move(result.inventory), std::move(result.outcomes)};
    return faults;
  }

  [[nodiscard]] TrialFaults faults_in(const verify::CheckResult& result,
                                      const Candidates& on_trial) const {
    const Inventory& inventory = *result.inventory;
    std::unordered_map<std::string_view, const Blob*> blob_at;
    for (const Blob& blob : inventory.blobs) {
      blob_at.emplace(blob.path.text(), &blob);
    }
    FaultTracer tracer(on_trial, inventory);
    std::set<std::string_view> planned;
    for (const Finding& finding : result.report.findings) {
      if (finding.has_action(Action::Kind::planned)) {
        planned.insert(finding.path);
      } else if (finding.severity() != Severity::notice &&
                 (tracer.is_on_trial(finding.path) ||
                  !known_faults_.contains({finding.path, finding.kind}))) {
        const auto blob = blob_at.find(finding.path);
        tracer.trace(finding, blob == blob_at.end() ? nullptr : blob->second);
      }
    }
    for (std::size_t i = 0; i < inventory.blobs.size(); ++i) {
      const Blob& blob = inventory.blobs[i];
      const auto before = uses_.find(blob.path);
      const bool has_new_use = blob.uses.size() > (before == uses_.end() ? 0 : before->second);
      if (has_new_use && !planned.contains(blob.path.text()) &&
          !is_intact(blob, result.outcomes[i])) {
        tracer.trace(inventory.finding_for(blob, FindingKind::not_reached, ""), &blob);
      }
    }
    return tracer.result();
  }

  // A blob of another shard has not been read yet.
  [[nodiscard]] bool is_intact(const Blob& blob,
                               const std::optional<engine::Outcome>& outcome) const {
    return outcome ? outcome->is_intact()
                   : context_.engine.inspect({{blob.path, blob.digest}}).front().is_intact();
  }

  // With every manifest readable again, Ollama deletes the blobs that none of them references.
  [[nodiscard]] std::optional<std::string> keep_from_pruning() const {
    const Inventory whole = store_with({}).read(context_.stop());
    for (const Finding& finding : whole.findings) {
      if (finding.kind == FindingKind::unreadable &&
          !known_faults_.contains({finding.path, finding.kind})) {
        throw Refusal(fmt::format(
            "restoring a copy could leave blobs unreferenced, and {} must be read to find them: {}",
            finding.path, finding.message));
      }
    }
    return keep_unreferenced_blobs(
        whole, [](const platform::FileInfo&) { return true; },
        "an older copy of a manifest was restored, and no manifest references this blob",
        options_.dry_run, context_.stop());
  }

  // Gives a note for the report, if there is one.
  std::optional<std::string> install_accepted() {
    std::optional<std::string> note;
    bool is_safe_from_pruning = !store().prunes_unreferenced_blobs;
    for (Candidate& one : candidates_) {
      if (one.is_accepted) {
        repairer_.attempt(one.finding.path, [&] {
          // A repair during a trial may have released the lock.
          repairer_.prepare(store(), one.file.path.parent(), store().read_only_reason);
          if (!is_safe_from_pruning) {
            note = keep_from_pruning();
            is_safe_from_pruning = true;
          }
          install_copy(one);
          return true;
        });
      } else if (!one.has_failed) {
        repairer_.note_action(one.finding.path,
                              {Action::Kind::not_repaired, one.misfit, RepairFailure::other});
      }
    }
    return note;
  }

  void install_copy(Candidate& one) {
    const bool is_planned = options_.dry_run;
    std::string how = fmt::format("{} from the digest in its path",
                                  is_planned ? "would recreate it" : "recreated");
    if (!one.copy().from.empty()) {
      how = fmt::format(
          "{} from {}{}", is_planned ? "would restore it" : "restored", one.copy().from,
          one.copy().is_exact ? "" : ", which may be older than the manifest that was lost");
    }
    if (is_planned) {
      repairer_.note_action(one.finding.path, {Action::Kind::planned, how});
      return;
    }
    one.finding.actions = {{Action::Kind::repaired, how}};
    install_manifest(store(), one.file, one.copy().bytes, one.finding, context_.stop());
    repairer_.note_repaired(one.finding);
  }

  void check_again() {
    if (auto known = verify::refresh(context_, latest_)) {
      checked_ = verify::check(context_, std::move(*known));
      return;
    }
    // The first check stands, but it cannot vouch for what was written since.
    const std::set<std::string> written = repairer_.written_paths();
    for (Finding& finding : checked_.report.findings) {
      if (written.contains(finding.path)) {
        finding = {FindingKind::not_reached, finding.path,
                   "the run ended before it was checked again", finding.models};
      }
    }
    checked_.report.grade_models();
  }

  const verify::CheckContext& context_;
  verify::CheckResult checked_;  // Of the store as it is.
  verify::Observations latest_;  // Of the last trial, so that no blob is read twice.
  BlobRepairer& repairer_;
  const RepairOptions& options_;
  std::vector<Candidate> candidates_;
  std::unordered_map<StorePath, std::size_t> uses_;
  std::set<std::pair<std::string, FindingKind>> known_faults_;
};

}  // namespace

std::vector<UnreadableManifest> unreadable_manifests_in(const StoreReport& report,
                                                        const Inventory& store) {
  std::map<std::string_view, const Finding*> invalid;
  for (const Finding& finding : report.findings) {
    // Of a list with a bad line, the other lines are read, and may be newer than any copy.
    if (finding.kind == FindingKind::manifest_invalid && !finding.repaired &&
        !finding.is_bad_line) {
      invalid.emplace(finding.path, &finding);
    }
  }
  std::vector<UnreadableManifest> manifests;
  for (const MetadataFile& file : store.metadata) {
    if (const auto found = invalid.extract(file.path.text());
        found && !store.misplaced_files.contains(file.path)) {
      manifests.push_back({*found.mapped(), file});
    }
  }
  return manifests;
}

verify::CheckResult restore_manifests(const verify::CheckContext& context,
                                      verify::CheckResult checked, const Selection& selection,
                                      BlobRepairer& repairer, const RepairOptions& options) {
  std::vector<UnreadableManifest> manifests =
      unreadable_manifests_in(checked.report, *checked.inventory);
  std::erase_if(manifests, [&](const UnreadableManifest& one) {
    return !selects(selection, one.finding.path);
  });
  if (manifests.empty() || !context.can_list()) {
    return checked;
  }
  return ManifestRestorer(context, std::move(checked), repairer, options).run(manifests);
}

}  // namespace blobcheck::repair
