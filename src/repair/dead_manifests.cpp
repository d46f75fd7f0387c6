// A manifest has no digest, so a copy is judged by what it does. The store is read as if the copy
// were in place, the blobs that it names are repaired, and only then is it written.

#include "repair/dead_manifests.h"

#include <algorithm>
#include <unordered_map>

#include "base/shell.h"
#include "domain/messages/healing.h"
#include "domain/messages/models.h"
#include "hash/sha256.h"
#include "platform/ownership.h"
#include "repair/install.h"
#include "repair/protection/manifest_copy.h"
#include "repair/protection/places.h"
#include "repair/quarantine/unreferenced.h"

namespace blobcheck::repair {
namespace {

struct ManifestCopy {
  Path from;  // Empty for what the manifest's place implies.
  std::string bytes;
  bool is_exact = false;  // The record shows that it is what the file held.
};

struct Revival {
  Finding finding;
  MetadataFile dead;
  ManifestCopy copy;
};

using UseCounts = std::unordered_map<StorePath, std::size_t>;

class ManifestRestorer {
 public:
  ManifestRestorer(verify::Checker& checker, BlobRepairer& repairer, const RepairOptions& options,
                   Wording wording)
      : checker_(checker), repairer_(repairer), options_(options), wording_(wording) {}

  void run(StoreReport& report) {
    std::vector<Revival> wanted;
    for (const Finding& finding : report.findings) {
      if (const auto dead = dead_manifest_behind(finding, store());
          dead && (wanted.empty() || wanted.back().dead.path != dead->path)) {
        wanted.push_back({finding, *dead});
      }
    }
    remember(report);
    std::vector<Revival> exact;
    std::vector<Revival> without_choice;
    for (const Revival& revival : wanted) {
      std::vector<ManifestCopy> copies;
      repairer_.attempt(revival.finding.path, [&] {
        unread_copy_ = {};
        require_no_writer(store().path_to(revival.dead.path));
        copies = copies_of(revival.dead);
        if (copies.empty() && !unread_copy_.empty()) {
          throw Refusal(unread_copy_);
        }
        return true;
      });
      if (copies.size() == 1 && copies.front().is_exact) {
        exact.emplace_back(revival).copy = copies.front();
      } else if (copies.size() == 1) {
        without_choice.emplace_back(revival).copy = copies.front();
      } else if (!copies.empty()) {
        try_in_turn(revival, copies);
      }
    }
    try_together(exact);
    try_together(without_choice);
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
    SourceOpener& opener = repairer_.sources().opener();
    try {
      const auto info = platform::info_of(path);
      const auto file = info && info->type == FileType::regular ? opener.open(path) : std::nullopt;
      const auto directory = platform::info_of(store().path_to(place.parent()));
      // No digest vouches for it, so it could be any file.
      if (file && directory && platform::may_copy_into(*directory, file->info())) {
        return file->read_all(2 * kMaxManifestBytes);
      }
    } catch (const Failure& failure) {
      opener.note_problem(failure);
      unread_copy_ = failure.message();
    }
    return std::nullopt;
  }

  // Likeliest first, and each content once.
  std::vector<ManifestCopy> copies_of(const MetadataFile& dead) {
    const StorePath& place = dead.path;
    std::vector<ManifestCopy> copies;
    const auto add = [&](const Path& from, const std::optional<std::string>& bytes) {
      if (bytes && std::ranges::find(copies, *bytes, &ManifestCopy::bytes) == copies.end()) {
        copies.push_back({from, *bytes});
      }
    };
    const auto add_protected = [&](const Path& from) {
      const auto read = [&](const Path& file) {
        return decode_manifest_copy(read_copy(file, place).value_or(""), place);
      };
      const auto bytes = read(from);
      // `protect` may have copied the damage. Otherwise the previous copy is just an older model.
      if (bytes && bytes == platform::read_if_possible(store().path_to(place), kMaxManifestBytes)) {
        const Path previous = from.parent_path() / name_of_previous_copy(place);
        add(previous, read(previous));
      } else {
        add(from, bytes);
      }
    };
    if (const auto implied = store().implied_metadata.find(place);
        implied != store().implied_metadata.end()) {
      add({}, implied->second);
    }
    const std::string name = name_of_manifest_copy(place);
    add_protected(store().path_to(protection_in(own_parent_of(store(), place)) / name));
    ForeignFiles& foreign = repairer_.sources().foreign_files();
    std::vector<SizedFile> kept = foreign.called(name);
    const std::string own_directory = protection_directory_of(checker_.store().real_root);
    std::stable_partition(kept.begin(), kept.end(), [&](const SizedFile& file) {
      return file.path.parent_path().filename() == own_directory;
    });
    for (const SizedFile& file : kept) {
      if (is_for_this_store(file.path.parent_path())) {
        add_protected(file.path);
      } else if (unread_copy_.empty()) {
        unread_copy_ = Verbatim{fmt::format(
            "the only copy was made for another store, which may have another model under this "
            "name. If that was this store before it moved, repair with {}",
            shell_line({"--from", file.path.parent_path().string()}))};
      }
    }
    for (const SizedFile& file : foreign.called(place.name())) {
      if (file.path.generic_string().ends_with('/' + place.text())) {
        add(file.path, read_copy(file.path, place));
      }
    }
    for (ManifestCopy& copy : copies) {
      if (hash::sha256(copy.bytes) == dead.recorded_digest) {
        copy.is_exact = true;
        return {copy};
      }
    }
    return copies;
  }

  // Whoever names that very directory says that it is this store's.
  [[nodiscard]] bool is_for_this_store(const Path& directory) const {
    return std::ranges::count(options_.from, directory) > 0 ||
           is_protection_for(store(), checker_.store().real_root, directory);
  }

  [[nodiscard]] stores::Substitutes accepted_substitutes() const {
    stores::Substitutes substitutes;
    for (const Revival& revival : accepted_) {
      substitutes.emplace(revival.dead.path, revival.copy.bytes);
    }
    return substitutes;
  }

  // Accepts them if, with their copies in place, all that they bring is intact. Else tells of
  // something that is not.
  std::optional<Finding> try_copies(const std::vector<Revival>& revivals, bool may_repair) {
    stores::Substitutes substitutes = accepted_substitutes();
    std::set<std::string_view> places;
    for (const Revival& revival : revivals) {
      repairer_.prepare(revival.dead.path.parent(), store().read_only_reason);
      substitutes.emplace(revival.dead.path, revival.copy.bytes);
      places.insert(revival.dead.path.text());
    }
    has_substituted_ = true;
    checker_.read_with(std::move(substitutes));
    if (!checker_.refresh()) {
      throw Stopped();
    }
    const bool is_exact = revivals.front().copy.is_exact;
    StoreReport trial = checker_.check();
    if (may_repair) {
      repairer_.forget_failures_without_origin();
      // Blobs that are gone show that the copy is out of date, and are not worth a download.
      trial = repairer_.repair_all(
          std::move(trial), is_exact ? Sources::Reach::anywhere : Sources::Reach::this_machine);
      repairer_.add_actions(trial);
    }
    auto fault = is_exact ? std::nullopt : first_fault(trial, places);
    if (!fault) {
      remember(trial);
      accepted_.insert(accepted_.end(), revivals.begin(), revivals.end());
    }
    return fault;
  }

  // Each try reads the whole store, so those with no choice of copy are tried together, and split
  // only if that fails.
  void try_together(const std::vector<Revival>& revivals) {
    if (revivals.size() > 1) {
      try {
        if (!try_copies(revivals, true)) {
          return;
        }
      } catch (const Failure&) {
        // It comes again for each one that it is about.
      } catch (const Stopped&) {
        // So does this.
      }
      const auto middle = revivals.begin() + std::ssize(revivals) / 2;
      try_together({revivals.begin(), middle});
      try_together({middle, revivals.end()});
    } else if (!revivals.empty()) {
      try_in_turn(revivals.front(), {revivals.front().copy});
    }
  }

  // A copy whose blobs are there comes first, since another may be of another store's model.
  void try_in_turn(Revival revival, const std::vector<ManifestCopy>& copies) {
    repairer_.attempt(revival.finding.path, [&] {
      Message refusal;
      for (std::size_t i = copies.size() > 1 ? 0 : 1; i < 2 * copies.size(); ++i) {
        const bool may_repair = i >= copies.size();
        revival.copy = copies[i % copies.size()];
        const auto fault = try_copies({revival}, may_repair);
        if (!fault) {
          return true;
        }
        if (may_repair && refusal.empty()) {
          refusal = about_healing::CopyDoesNotFit{revival.copy.from, fault->path, fault->message};
        }
      }
      throw Refusal(refusal);
    });
  }

  // Something that the copies bring, and that is not intact.
  [[nodiscard]] std::optional<Finding> first_fault(const StoreReport& trial,
                                                   const std::set<std::string_view>& places) const {
    std::set<std::string_view> planned;
    for (const Finding& finding : trial.findings) {
      if (finding.has_action(Action::Kind::planned)) {
        planned.insert(finding.path);
      } else if (finding.severity() != Severity::notice &&
                 (places.contains(finding.path) ||
                  !known_faults_.contains({finding.path, finding.kind}))) {
        return finding;
      }
    }
    for (std::size_t i = 0; i < store().blobs.size(); ++i) {
      const Blob& blob = store().blobs[i];
      const auto before = uses_.find(blob.path);
      const bool is_named = blob.uses.size() > (before == uses_.end() ? 0 : before->second);
      if (is_named && !planned.contains(blob.path.text()) && !is_intact(i)) {
        return Finding{FindingKind::not_reached, blob.path.text()};
      }
    }
    return std::nullopt;
  }

  // A blob of another shard has not been read yet.
  [[nodiscard]] bool is_intact(std::size_t index) const {
    const Blob& blob = store().blobs[index];
    const auto& outcome = checker_.outcomes()[index];
    return outcome ? outcome->is_intact()
                   : checker_.engine().inspect({{blob.path, blob.digest}}).front().is_intact();
  }

  // What could not be listed may hold an unreferenced blob.
  void require_all_listed(const Inventory& whole) const {
    for (const Finding& finding : whole.findings) {
      if (finding.kind == FindingKind::unreadable &&
          !known_faults_.contains({finding.path, finding.kind})) {
        throw Refusal(about_healing::NotKeptFromSweep{finding.path, finding.message});
      }
    }
  }

  void install_accepted(std::vector<Message>& notes) {
    bool is_safe_from_sweep = !store().prunes_unreferenced_blobs;
    for (Revival& revival : accepted_) {
      repairer_.attempt(revival.finding.path, [&] {
        if (!is_safe_from_sweep) {
          // With every manifest readable again, Ollama deletes what none of them names.
          const Inventory whole = checker_.store().read({stop(), accepted_substitutes()});
          require_all_listed(whole);
          if (const auto kept = keep_unreferenced_blobs(
                  whole, [](const platform::FileInfo&) { return true; },
                  about_healing::Plain::left_unnamed, options_.dry_run, stop(), wording_);
              kept.count > 0) {
            notes.emplace_back(kept);
          }
          is_safe_from_sweep = true;
        }
        const about_healing::ManifestBack told{options_.dry_run, revival.copy.from};
        if (options_.dry_run) {
          repairer_.note_action(revival.finding.path, {Action::Kind::planned, told});
          return false;
        }
        revival.finding.actions = {{Action::Kind::repaired, told}};
        install_manifest(store(), revival.dead, revival.copy.bytes, revival.finding, stop(),
                         wording_);
        installed_.insert(revival.dead.path);
        repairer_.note_repaired(revival.finding);
        return true;
      });
    }
  }

  verify::Checker& checker_;
  BlobRepairer& repairer_;
  const RepairOptions& options_;
  Wording wording_;
  bool has_substituted_ = false;
  Message unread_copy_;
  UseCounts uses_;
  std::set<std::pair<std::string, FindingKind>> known_faults_;
  std::vector<Revival> accepted_;
  std::set<StorePath> installed_;
};

}  // namespace

std::optional<MetadataFile> dead_manifest_behind(const Finding& finding, const Inventory& store) {
  // Of a list with a bad line, the other lines are read, and may be newer than any copy.
  if (finding.kind != FindingKind::manifest_invalid || finding.repaired || finding.is_bad_line) {
    return std::nullopt;
  }
  const auto file = std::ranges::find_if(
      store.metadata, [&](const MetadataFile& one) { return one.path.text() == finding.path; });
  if (file == store.metadata.end() || store.misplaced_files.contains(file->path)) {
    return std::nullopt;
  }
  return *file;
}

void restore_manifests(StoreReport& report, verify::Checker& checker, BlobRepairer& repairer,
                       const RepairOptions& options, Wording wording) {
  if (std::ranges::count(report.findings, FindingKind::manifest_invalid, &Finding::kind) > 0) {
    ManifestRestorer(checker, repairer, options, wording).run(report);
  }
}

}  // namespace blobcheck::repair
