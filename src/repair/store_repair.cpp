#include "repair/store_repair.h"

#include <algorithm>
#include <map>
#include <set>

#include "domain/messages/models.h"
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
    while (try_all(report, Pass::manifests) || try_all(report, Pass::other_blobs) ||
           try_parts_without_digest(report)) {
      if (!checker_.refresh()) {
        leave_mended_manifests_unchecked();
      }
      report = checker_.check();
    }
    for (Finding& finding : report.findings) {
      const bool is_of_file =
          calls_for_repair(finding) && finding.kind != FindingKind::manifest_invalid &&
          finding.kind != FindingKind::manifest_size && finding.kind != FindingKind::unloadable;
      if (const auto tried = actions_.find(finding.path); is_of_file && tried != actions_.end()) {
        finding.actions = tried->second;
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
  enum class Ending : std::uint8_t { changed, unchanged, failed_here };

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
    const Ending ending = attempt(finding, [&] {
      prepare(blob);
      if (deserves_another_look(blob, judged) && looked_again_.insert(blob.path).second) {
        actions_.erase(finding.path);
        checker_.set_outcome(index, std::nullopt);
        return true;
      }
      const WantedBlob wanted = want(blob, judged, finding);
      const auto verified =
          blob.home ? mend_with_link(wanted, finding) : mend_with_copy(wanted, finding);
      if (!options_.dry_run) {
        checker_.set_outcome(index, verified);
      }
      return !options_.dry_run;
    });
    // The failure may have come after the copy got its name.
    if (ending == Ending::failed_here && has_changed_since(blob, judged)) {
      checker_.set_outcome(index, std::nullopt);
      return true;
    }
    return ending == Ending::changed;
  }

  bool try_parts_without_digest(const StoreReport& report) {
    bool has_changed = false;
    for (const UndigestedFile& file : store().undigested) {
      if (file.once_known && !actions_.contains(file.path.text())) {
        const auto finding = std::ranges::find(report.findings, file.path.text(), &Finding::path);
        has_changed |= finding != report.findings.end() &&
                       attempt(*finding, [&] { return fetch_part(*file.once_known, *finding); }) ==
                           Ending::changed;
      }
    }
    return has_changed;
  }

  bool fetch_part(Blob blob, Finding finding) {
    prepare(blob);
    const stores::OwnerRules& rules = checker_.store().rules;
    const net::Address origin = sources_.origin_of(store(), blob, rules);
    if (options_.dry_run) {
      actions_[finding.path] = {
          {Action::Kind::planned, about_models::WouldAskForDigest{origin.shown}}};
      return false;
    }
    finding.digest = blob.digest = sources_.network().ask_digest(origin, rules);
    blob.home = blob.home.value() / blob.digest.hex;
    mend_with_link(want(blob, {.status = engine::Outcome::Status::absent}, finding), finding);
    return true;
  }

  // `work` gives whether the store has changed. Its failure becomes the finding's action.
  template <typename Work>
  Ending attempt(const Finding& finding, const Work& work) {
    const auto note = [&](Message cause) {
      actions_[finding.path] = {{Action::Kind::not_repaired, std::move(cause)}};
    };
    actions_[finding.path];
    try {
      return work() ? Ending::changed : Ending::unchanged;
    } catch (const net::SourceFailed& failure) {
      sources_failed_ = true;
      note(failure.message());
    } catch (const Stopped&) {
      note(about_repair::Plain::repair_was_stopped);
    } catch (const Failure& failure) {
      note(failure.message());
      return Ending::failed_here;
    }
    return Ending::unchanged;
  }

  [[nodiscard]] WantedBlob want(const Blob& blob, const engine::Outcome& judged,
                                const Finding& finding) const {
    return {store(), checker_.store().rules, *quarantined_,        blob,
            judged,  finding.found_at,       finding.declared_size};
  }

  void prepare(const Blob& blob) {
    if (Message why = store().why_frozen(blob); !why.empty()) {
      throw Refusal(std::move(why));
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

  // These two only plan in a dry run. They give the blob's new outcome, if that is known.
  std::optional<engine::Outcome> mend_with_copy(const WantedBlob& wanted, Finding finding) {
    const std::unique_ptr<Offer> offer = sources_.cheapest_offer(wanted);
    if (options_.dry_run) {
      actions_[finding.path] = {{Action::Kind::planned, offer->describe()}};
      return std::nullopt;
    }
    engine::Outcome verified = fill_and_install(wanted, *offer, finding);
    note_mended(std::move(finding));
    return under_final_name(wanted, std::move(verified));
  }

  std::optional<engine::Outcome> mend_with_link(const WantedBlob& link, Finding finding) {
    using Status = engine::Outcome::Status;
    Blob stored = link.blob;
    stored.path = stored.home.value();
    require_inside(store(), stored.path.parent());
    const engine::Outcome there = checker_.engine().inspect({{stored.path, stored.digest}}).front();
    if (there.status == Status::not_reached || there.status == Status::unstable) {
      throw Stopped();
    }
    about_models::Linked linked{stored.path, {}, options_.dry_run};
    if (!there.is_sound()) {
      const WantedBlob wanted = want(stored, there, finding);
      const std::unique_ptr<Offer> offer = sources_.cheapest_offer(wanted);
      if (options_.dry_run) {
        linked.supply = offer->describe();
      } else {
        Finding of_bytes = finding;
        fill_and_install(wanted, *offer, of_bytes);
        linked.supply = of_bytes.actions.front().detail;
      }
    }
    if (options_.dry_run) {
      actions_[finding.path] = {{Action::Kind::planned, linked}};
    } else {
      finding.actions = {{Action::Kind::repaired, linked}};
      install_link(link, finding, stop(), wording_);
      note_mended(std::move(finding));
    }
    return std::nullopt;
  }

  void note_mended(Finding finding) {
    checker_.note_change(finding);
    mended_.push_back(std::move(finding));
  }

  // Gives the outcome of the copy, from before it was installed.
  engine::Outcome fill_and_install(const WantedBlob& wanted, Offer& offer, Finding& finding) {
    refuse_if_given_up(stop());
    StagedCopy copy(store(), wanted.blob, checker_.engine());
    finding.actions = {{Action::Kind::repaired, offer.supply(copy)}};
    if (!copy.is_right()) {
      throw Refusal(about_repair::Plain::copy_reads_back_wrong);
    }
    engine::Outcome verified = copy.outcome();
    install(wanted, copy, finding, stop(), wording_);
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
