// A manifest has no digest, so a copy is judged by what it does. The store is read as if the copy
// were in place, the blobs that it names are mended, and only then is it written.

#include "repair/dead_manifests.h"

#include <algorithm>
#include <unordered_map>

#include "domain/messages/healing.h"
#include "domain/messages/models.h"
#include "platform/ownership.h"
#include "repair/install.h"
#include "repair/protection/manifest_copy.h"
#include "repair/protection/places.h"

namespace blobcheck::repair {
namespace {

struct ManifestCopy {
  Path from;  // Empty for what the manifest's place implies.
  std::string bytes;
};

struct Revival {
  Finding finding;
  MetadataFile dead;
  ManifestCopy copy;
};

using UseCounts = std::unordered_map<StorePath, std::size_t>;

class Reviver {
 public:
  Reviver(verify::Checker& checker, BlobMender& mender, const RepairOptions& options,
          Wording wording)
      : checker_(checker), mender_(mender), options_(options), wording_(wording) {}

  void run(StoreReport& report) {
    std::vector<Revival> wanted;
    for (const Finding& finding : report.findings) {
      if (const auto dead = dead_manifest_behind(finding, store());
          dead && (wanted.empty() || wanted.back().dead.path != dead->path)) {
        wanted.push_back({finding, *dead});
      }
    }
    remember(report);
    for (Revival& revival : wanted) {
      if (mender_.attempt(revival.finding.path, [&] { return choose_copy(revival); })) {
        accepted_.push_back(revival);
      }
    }
    if (!has_substituted_) {
      return;
    }
    std::vector<Message> notes;
    install_accepted(notes);
    checker_.read_with({});
    const bool is_fresh = checker_.refresh();
    report = checker_.check();
    // The inventory is still one with a copy in it, which must not pass for the store's.
    for (const Revival& revival : is_fresh ? std::vector<Revival>() : wanted) {
      if (!installed_.contains(revival.dead.path)) {
        report.findings.push_back(revival.finding);
      }
    }
    report.notes.insert(report.notes.end(), notes.begin(), notes.end());
  }

 private:
  [[nodiscard]] const Inventory& store() const { return checker_.inventory(); }
  [[nodiscard]] const StopCondition& stop() const { return checker_.context().stop; }

  // How the store stands with the copies accepted so far.
  void remember(const StoreReport& report) {
    uses_.clear();
    for (const Blob& blob : store().blobs) {
      uses_.emplace(blob.path, blob.uses.size());
    }
    known_faults_.clear();
    for (const Finding& finding : report.findings) {
      known_faults_.emplace(finding.path, finding.kind);
    }
  }

  std::optional<std::string> read_copy(const Path& path, const StorePath& place) {
    SourceOpener& opener = mender_.sources().opener();
    try {
      const auto file = platform::is_regular_file(path) ? opener.open(path) : std::nullopt;
      const auto folder = platform::info_of(store().path_to(place.parent()));
      // No digest vouches for it, so it could be any file.
      if (file && folder && platform::may_copy_into(*folder, file->info())) {
        return file->read_all(2 * kMaxManifestBytes);
      }
    } catch (const Failure& failure) {
      opener.note_problem(failure);
    }
    return std::nullopt;
  }

  // Likeliest first, and each content once.
  std::vector<ManifestCopy> copies_of(const StorePath& place) {
    std::vector<ManifestCopy> copies;
    const auto add = [&](const Path& from, const std::optional<std::string>& bytes) {
      if (bytes && std::ranges::find(copies, *bytes, &ManifestCopy::bytes) == copies.end()) {
        copies.push_back({from, *bytes});
      }
    };
    const auto add_protected = [&](const Path& from) {
      add(from, decode_manifest_copy(read_copy(from, place).value_or(""), place));
    };
    if (const auto implied = store().implied_metadata.find(place);
        implied != store().implied_metadata.end()) {
      add({}, implied->second);
    }
    const std::string name = name_of_manifest_copy(place);
    add_protected(store().path_to(protection_in(own_parent_of(store(), place)) / name));
    ForeignFiles& foreign = mender_.sources().foreign_files();
    std::vector<SizedFile> kept = foreign.called(name);
    const std::string own_folder = protection_folder_of(checker_.store().real_root);
    std::stable_partition(kept.begin(), kept.end(), [&](const SizedFile& file) {
      return file.path.parent_path().filename() == own_folder;
    });
    std::ranges::for_each(kept, add_protected, &SizedFile::path);
    for (const SizedFile& file : foreign.called(place.name())) {
      if (file.path.generic_string().ends_with('/' + place.text())) {
        add(file.path, read_copy(file.path, place));
      }
    }
    return copies;
  }

  [[nodiscard]] stores::Substitutes accepted_substitutes() const {
    stores::Substitutes substitutes;
    for (const Revival& revival : accepted_) {
      substitutes.emplace(revival.dead.path, revival.copy.bytes);
    }
    return substitutes;
  }

  bool choose_copy(Revival& revival) {
    const StorePath& place = revival.dead.path;
    Message refusal;
    for (ManifestCopy& copy : copies_of(place)) {
      mender_.prepare(place.parent(), store().frozen_because);
      stores::Substitutes substitutes = accepted_substitutes();
      substitutes.emplace(place, copy.bytes);
      has_substituted_ = true;
      checker_.read_with(std::move(substitutes));
      if (!checker_.refresh()) {
        throw Stopped();
      }
      mender_.forget_failures_without_origin();
      // Blobs that are gone show that the copy is out of date, and are not worth a download.
      StoreReport trial = mender_.mend_all(checker_.check(), Sources::Reach::this_machine);
      mender_.add_actions(trial);
      const auto fault = first_fault(trial, place);
      if (!fault) {
        remember(trial);
        revival.copy = std::move(copy);
        return true;
      }
      refusal = refusal.empty() ? about_healing::CopyDoesNotFit{copy.from, *fault} : refusal;
    }
    if (!refusal.empty()) {
      throw Refusal(refusal);
    }
    return false;
  }

  // The path of something that the copy brings, and that is not sound.
  [[nodiscard]] std::optional<std::string> first_fault(const StoreReport& trial,
                                                       const StorePath& place) const {
    std::set<std::string_view> planned;
    for (const Finding& finding : trial.findings) {
      if (finding.has_action(Action::Kind::planned)) {
        planned.insert(finding.path);
      } else if (finding.severity() != Severity::notice &&
                 (finding.path == place.text() ||
                  !known_faults_.contains({finding.path, finding.kind}))) {
        return finding.path;
      }
    }
    for (std::size_t i = 0; i < store().blobs.size(); ++i) {
      const Blob& blob = store().blobs[i];
      const auto before = uses_.find(blob.path);
      const bool is_named = blob.uses.size() > (before == uses_.end() ? 0 : before->second);
      const auto& outcome = checker_.outcomes()[i];
      if (is_named && !(outcome && outcome->is_sound()) && !planned.contains(blob.path.text())) {
        return blob.path.text();
      }
    }
    return std::nullopt;
  }

  // With every manifest readable again, the owner deletes what none of them names.
  void keep_unnamed_blobs(std::vector<Message>& notes) {
    const Inventory whole = checker_.store().read({stop(), accepted_substitutes()});
    // What could not be listed may hold such a blob.
    for (const Finding& finding : whole.findings) {
      if (finding.kind == FindingKind::unreadable &&
          !known_faults_.contains({finding.path, finding.kind})) {
        throw Refusal(about_healing::NotKeptFromSweep{finding.path, finding.message});
      }
    }
    std::set<std::uint64_t> held;
    for (const QuarantinedFile& item : quarantined_files(whole)) {
      held.insert(item.file.value_or(platform::FileInfo()).identity.inode);
    }
    about_healing::KeptFromSweep kept{options_.dry_run};
    for (const Blob& blob : whole.blobs) {
      const auto file = std::ranges::any_of(blob.uses, &Use::keeps_blob)
                            ? std::nullopt
                            : platform::info_of(whole.path_to(blob.path));
      if (!file) {
        continue;
      }
      kept.first = kept.count++ == 0 ? blob.path : kept.first;
      if (!options_.dry_run && !held.contains(file->identity.inode)) {
        const Finding why =
            whole.finding_for(blob, FindingKind::orphan, about_healing::Plain::left_unnamed);
        Quarantine(whole, stop()).keep(blob, blob.path, why, *file, wording_);
      }
    }
    if (kept.count > 0) {
      notes.emplace_back(kept);
    }
  }

  void install_accepted(std::vector<Message>& notes) {
    bool is_safe_from_sweep = !store().is_swept;
    for (Revival& revival : accepted_) {
      mender_.attempt(revival.finding.path, [&] {
        if (!is_safe_from_sweep) {
          keep_unnamed_blobs(notes);
          is_safe_from_sweep = true;
        }
        const about_healing::ManifestBack told{options_.dry_run, revival.copy.from};
        if (options_.dry_run) {
          mender_.note_action(revival.finding.path, {Action::Kind::planned, told});
          return false;
        }
        revival.finding.actions = {{Action::Kind::repaired, told}};
        install_manifest(store(), revival.dead, revival.copy.bytes, revival.finding, stop(),
                         wording_);
        installed_.insert(revival.dead.path);
        mender_.note_mended(revival.finding);
        return true;
      });
    }
  }

  verify::Checker& checker_;
  BlobMender& mender_;
  const RepairOptions& options_;
  Wording wording_;
  bool has_substituted_ = false;
  UseCounts uses_;
  std::set<std::pair<std::string, FindingKind>> known_faults_;
  std::vector<Revival> accepted_;
  std::set<StorePath> installed_;
};

}  // namespace

std::optional<MetadataFile> dead_manifest_behind(const Finding& finding, const Inventory& store) {
  // Of a list with a bad line, the other lines are read, and may be newer than any copy.
  if (finding.kind != FindingKind::manifest_invalid || finding.repaired ||
      finding.message.as<about_models::BadLine>() != nullptr) {
    return std::nullopt;
  }
  const auto file = std::ranges::find_if(
      store.metadata, [&](const MetadataFile& one) { return one.path.text() == finding.path; });
  if (file == store.metadata.end() || store.misplaced_files.contains(file->path)) {
    return std::nullopt;
  }
  return *file;
}

void revive_manifests(StoreReport& report, verify::Checker& checker, BlobMender& mender,
                      const RepairOptions& options, Wording wording) {
  if (std::ranges::count(report.findings, FindingKind::manifest_invalid, &Finding::kind) > 0) {
    Reviver(checker, mender, options, wording).run(report);
  }
}

}  // namespace blobcheck::repair
