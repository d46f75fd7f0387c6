#include "repair/store_repair.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "base/text.h"
#include "base/units.h"
#include "repair/own_folders.h"
#include "repair/quarantine/set_aside.h"

namespace blobcheck::repair {
namespace {

constexpr const char* kOtherSourcesNote =
    "Any file with the right bytes will do, whatever it is called: `blobcheck repair --from DIR` "
    "searches a backup, another machine's store or the folder that holds the original file.";

class StoreRepair {
 public:
  StoreRepair(verify::Checker& checker, const RepairOptions& options)
      : checker_(checker), options_(options), shop_(options, checker.engine()) {}

  RepairResult run() && {
    StoreReport report = checker_.check();
    // Until its manifest is mended and read, a blob has neither a size nor an origin.
    while (treat_all(report, Turn::manifests) || treat_all(report, Turn::other_blobs)) {
      checker_.refresh();
      report = checker_.check();
    }
    for (const DamagedBlob& patient : damaged_blobs_in(report, store())) {
      if (const auto told = actions_.find(patient.finding->path); told != actions_.end()) {
        patient.finding->action = told->second;
      }
    }
    if (!options_.dry_run) {
      if (options_.quarantines_the_rest) {
        set_damage_aside(report, checker_, lock_.has_value());
      }
      clear_needless_leftovers();
    }
    finish(report);
    return {std::move(report), sources_failed_};
  }

 private:
  enum class Turn : std::uint8_t { manifests, other_blobs };

  [[nodiscard]] const Inventory& store() const { return checker_.inventory(); }

  // False if nothing changed.
  bool treat_all(StoreReport& report, Turn turn) {
    bool has_changed = false;
    for (const auto& [finding, index] : damaged_blobs_in(report, store())) {
      const bool is_treatable =
          finding->severity() == Severity::damage || finding->errno_name == "EIO";
      const bool has_turn = store().blobs[index].is_manifest == (turn == Turn::manifests);
      if (is_treatable && has_turn && !actions_.contains(finding->path)) {
        has_changed |= treat(*finding, index);
      }
    }
    return has_changed;
  }

  bool treat(Finding& finding, std::size_t index) {
    const Blob& blob = store().blobs[index];
    const engine::Outcome judged = checker_.outcomes()[index].value();
    std::string& action = actions_[finding.path];
    try {
      prepare(blob);
      if (deserves_another_look(blob, judged) && looked_again_.insert(blob.path).second) {
        actions_.erase(finding.path);
        checker_.set_outcome(index, std::nullopt);
        return true;
      }
      BlobRepair mender(shop_, store(), blob, judged, finding);
      if (options_.dry_run) {
        mender.tell_plan();
        action = finding.action;
        return false;
      }
      checker_.set_outcome(index, mender.mend());
      mended_.push_back(finding);
      return true;
    } catch (const SourceFailed& failure) {
      sources_failed_ = true;
      action = std::string("not repaired: ") + failure.what();
    } catch (const std::runtime_error& error) {
      action = std::string("not repaired: ") + error.what();
      // The failure may have come after the copy got its name.
      if (has_changed_since(blob, judged)) {
        checker_.set_outcome(index, std::nullopt);
        return true;
      }
    }
    return false;
  }

  void prepare(const Blob& blob) {
    if (!store().frozen_because.empty()) {
      throw Refusal(store().frozen_because);
    }
    if (checker_.engine().context().pace.is_over()) {
      throw Interrupted();
    }
    require_inside(store(), parent_of(blob.path));
    if (!options_.dry_run && !lock_) {
      lock_ = lock_store(store());
    }
    if (!std::exchange(has_listed_quarantine_, true)) {
      try {
        shop_.quarantined = Quarantine(store()).list();
      } catch (const std::runtime_error&) {
        // Then it is no source. Putting a file into it will say what is wrong with it.
      }
    }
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
    if (!survey(platform::File::open_to_read(store().path_to(blob.path)), judged.info.size(),
                shop_.engine)
             .unreadable.empty()) {
      return false;
    }
    if (looked_again_.contains(blob.path)) {
      throw Refusal("its read errors come and go, so it may be sound; check the disk");
    }
    return true;
  }

  void clear_needless_leftovers() {
    try {
      const std::vector<Leftover> leftovers = find_leftovers(store());
      std::set<std::string> sound;
      for (std::size_t i = 0; !leftovers.empty() && i < store().blobs.size(); ++i) {
        if (checker_.outcomes()[i] && checker_.outcomes()[i]->is_sound()) {
          sound.insert(store().blobs[i].digest.file_name());
        }
      }
      for (const Leftover& leftover : leftovers) {
        if (sound.contains(leftover.name.substr(0, leftover.name.find('.')))) {
          if (!lock_) {
            lock_ = lock_store(store());
          }
          delete_leftover(store(), leftover);
        }
      }
    } catch (const std::runtime_error&) {
      // They only take up room, and `quarantine list` shows them.
    }
  }

  void finish(StoreReport& report) const {
    report.findings.insert(report.findings.end(), mended_.begin(), mended_.end());
    sort_findings(report.findings);
    report.bytes_fetched = shop_.bytes_fetched;
    report.bytes_read = shop_.engine.bytes_read();
    if (options_.dry_run) {
      report.notes.emplace_back("This was a dry run: nothing was changed or fetched.");
    }
    if (!mended_.empty() && !store().after_repair.empty()) {
      report.notes.push_back(store().after_repair);
    }
    if (const auto& refusals = shop_.local.refusals(); !refusals.empty()) {
      report.notes.push_back(
          fmt::format("Took no bytes from {}{} {}", counted(refusals.size(), "place"),
                      refusals.size() > 1 ? ". For one," : ":", *refusals.begin()));
    }
    if (sources_failed_) {
      if (!shop_.local.problems().empty()) {
        report.notes.push_back("Not every file could be searched: " +
                               shop_.local.problems().front());
      }
      report.notes.emplace_back(kOtherSourcesNote);
    }
  }

  verify::Checker& checker_;
  const RepairOptions& options_;
  RepairSession shop_;
  std::optional<platform::Folder> lock_;
  bool has_listed_quarantine_ = false;
  bool sources_failed_ = false;
  std::vector<Finding> mended_;
  std::map<std::string, std::string> actions_;  // By path, for each blob that has had its turn.
  std::set<std::string> looked_again_;
};

}  // namespace

RepairResult repair_store(verify::Checker& checker, const RepairOptions& options) {
  return StoreRepair(checker, options).run();
}

}  // namespace blobcheck::repair
