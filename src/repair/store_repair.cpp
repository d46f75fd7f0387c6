#include "repair/store_repair.h"

#include <map>
#include <set>

#include "repair/damaged_blob.h"
#include "repair/install.h"
#include "repair/own_folders.h"
#include "repair/quarantine/set_aside.h"
#include "repair/sources/sources.h"
#include "repair/store_lock.h"
#include "repair/work_folder.h"

namespace blobcheck::repair {
namespace {

class StoreRepair {
 public:
  StoreRepair(verify::Checker& checker, const RepairOptions& options, Wording wording)
      : checker_(checker),
        options_(options),
        wording_(wording),
        lock_(store(), stop()),
        sources_(options, checker.engine()) {}

  RepairResult run(Unmended unmended) && {
    StoreReport report = checker_.check();
    // Until its manifest is mended and read, a blob has neither a size nor an origin. This ends,
    // since each blob is tried once and looked at again once.
    while (try_all(report, Pass::manifests) || try_all(report, Pass::other_blobs)) {
      if (!checker_.refresh()) {
        leave_mended_manifests_unchecked();
      }
      report = checker_.check();
    }
    for (const auto& [finding, index] : damaged_blobs_in(report, store())) {
      if (const auto tried = actions_.find(finding->path); tried != actions_.end()) {
        finding->actions = tried->second;
      }
    }
    if (!options_.dry_run) {
      if (unmended == Unmended::goes_to_quarantine) {
        set_damage_aside(report, checker_, wording_, &lock_);
      }
      clear_needless_leftovers();
    }
    finish(report);
    return {std::move(report), sources_failed_};
  }

 private:
  enum class Pass : std::uint8_t { manifests, other_blobs };

  [[nodiscard]] const Inventory& store() const { return checker_.inventory(); }
  [[nodiscard]] const StopCondition& stop() const { return checker_.context().stop; }

  // False if nothing changed.
  bool try_all(StoreReport& report, Pass pass) {
    bool has_changed = false;
    for (const auto& [finding, index] : damaged_blobs_in(report, store())) {
      const bool is_in_pass = store().blobs[index].is_manifest == (pass == Pass::manifests);
      if (calls_for_repair(*finding) && is_in_pass && !actions_.contains(finding->path)) {
        has_changed |= try_one(*finding, index);
      }
    }
    return has_changed;
  }

  bool try_one(const Finding& finding, std::size_t index) {
    const Blob& blob = store().blobs[index];
    const engine::Outcome judged = checker_.outcomes()[index].value_or(engine::Outcome());
    std::vector<Action>& actions = actions_[finding.path];
    try {
      prepare(blob);
      if (deserves_another_look(blob, judged) && looked_again_.insert(blob.path).second) {
        actions_.erase(finding.path);
        checker_.set_outcome(index, std::nullopt);
        return true;
      }
      const WantedBlob wanted{store(), checker_.store().rules, *quarantined_, blob,
                              judged,  finding.found_at};
      const std::unique_ptr<Offer> offer = sources_.cheapest_offer(wanted);
      if (options_.dry_run) {
        actions = {{Action::Kind::planned, offer->describe()}};
        return false;
      }
      checker_.set_outcome(index, under_final_name(wanted, mend(wanted, *offer, finding)));
      return true;
    } catch (const net::SourceFailed& failure) {
      sources_failed_ = true;
      actions = {{Action::Kind::not_repaired, failure.message()}};
      return false;
    } catch (const Stopped&) {
      actions = {{Action::Kind::not_repaired, about_repair::Plain::repair_was_stopped}};
      return false;
    } catch (const Failure& failure) {
      actions = {{Action::Kind::not_repaired, failure.message()}};
    }
    // The failure may have come after the copy got its name.
    if (has_changed_since(blob, judged)) {
      checker_.set_outcome(index, std::nullopt);
      return true;
    }
    return false;
  }

  void prepare(const Blob& blob) {
    if (!store().frozen_because.empty()) {
      throw Refusal(store().frozen_because);
    }
    if (stop().is_met()) {
      throw Stopped();
    }
    require_inside(store(), blob.path.parent());
    if (!options_.dry_run) {
      lock_.take();
    }
    if (!quarantined_) {
      quarantined_ = quarantined_files_if_known(store());
    }
  }

  // Gives the outcome of the copy, from before it was installed.
  engine::Outcome mend(const WantedBlob& wanted, Offer& offer, Finding finding) {
    refuse_if_given_up(stop());
    StagedCopy copy(store(), wanted.blob, checker_.engine());
    finding.actions = {{Action::Kind::repaired, offer.supply(copy)}};
    if (!copy.is_right()) {
      throw Refusal(about_repair::Plain::copy_reads_back_wrong);
    }
    engine::Outcome verified = copy.outcome();
    install(wanted, copy, finding, stop(), wording_);
    checker_.note_change(finding);
    mended_.push_back(std::move(finding));
    return verified;
  }

  // Installing a file moves its change time. If more has changed, it must be read again.
  static std::optional<engine::Outcome> under_final_name(const WantedBlob& wanted,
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

  // There was no time to read what they name.
  void leave_mended_manifests_unchecked() {
    for (std::size_t i = 0; i < store().blobs.size(); ++i) {
      if (store().blobs[i].is_unread_manifest && is_sound(i)) {
        checker_.set_outcome(i, std::nullopt);
      }
    }
  }

  [[nodiscard]] bool is_sound(std::size_t blob) const {
    const auto& outcome = checker_.outcomes()[blob];
    return outcome && outcome->is_sound();
  }

  [[nodiscard]] bool has_changed_since(const Blob& blob, const engine::Outcome& judged) const {
    const auto now = platform::info_if_known(store().path_to(blob.path));
    if (judged.status == engine::Outcome::Status::absent) {
      return now.has_value();
    }
    return !now || !now->is_unchanged(judged.info);
  }

  // Another program may have mended it since the check, and a read error may have been a passing
  // one.
  bool deserves_another_look(const Blob& blob, const engine::Outcome& judged) {
    if (has_changed_since(blob, judged)) {
      return true;
    }
    if (judged.status != engine::Outcome::Status::unreadable) {
      return false;
    }
    const platform::File file = platform::File::open_to_read(store().path_to(blob.path));
    if (!survey(file, judged.info.size(), checker_.engine()).unreadable.empty()) {
      return false;
    }
    if (looked_again_.contains(blob.path)) {
      throw Refusal(about_repair::Plain::read_errors_come_and_go);
    }
    return true;
  }

  void clear_needless_leftovers() {
    try {
      const std::vector<Leftover> leftovers = find_leftovers(store());
      std::set<std::string> sound;
      for (std::size_t i = 0; !leftovers.empty() && i < store().blobs.size(); ++i) {
        if (is_sound(i)) {
          sound.insert(store().blobs[i].digest.file_name());
        }
      }
      for (const Leftover& leftover : leftovers) {
        if (sound.contains(leftover.digest_name())) {
          lock_.take();
          delete_leftover(store(), leftover, stop());
        }
      }
    } catch (const Failure&) {
      // They only take up room, and `quarantine list` shows them.
    }
  }

  void finish(StoreReport& report) const {
    report.findings.insert(report.findings.end(), mended_.begin(), mended_.end());
    sort_findings(report.findings);
    report.bytes_read = checker_.engine().bytes_read();
    if (options_.dry_run) {
      report.notes.emplace_back(about_repair::Plain::was_dry_run);
    }
    if (!mended_.empty() && !store().after_repair.empty()) {
      report.notes.push_back(store().after_repair);
    }
    sources_.add_to(report, sources_failed_);
  }

  verify::Checker& checker_;
  const RepairOptions& options_;
  Wording wording_;
  StoreLock lock_;
  Sources sources_;
  std::optional<std::vector<QuarantinedFile>> quarantined_;  // Listed once it is needed.
  bool sources_failed_ = false;
  std::vector<Finding> mended_;
  std::map<std::string, std::vector<Action>> actions_;  // By path, for each blob that was tried.
  std::set<StorePath> looked_again_;
};

}  // namespace

RepairResult repair_store(verify::Checker& checker, const RepairOptions& options, Unmended unmended,
                          Wording wording) {
  return StoreRepair(checker, options, wording).run(unmended);
}

}  // namespace blobcheck::repair
