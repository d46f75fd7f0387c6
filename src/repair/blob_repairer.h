#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "repair/sources/sources.h"
#include "repair/store_lock.h"
#include "verify/checker.h"

namespace blobcheck::repair {

// Repairs the blobs of one store, or in a dry run plans that. It tries each only once.
class BlobRepairer {
 public:
  BlobRepairer(verify::Checker& checker, const RepairOptions& options, StoreLock& lock,
               Wording wording)
      : checker_(checker),
        options_(options),
        lock_(lock),
        wording_(wording),
        sources_(options, checker.engine()) {}

  // Goes on until nothing is left to try, and gives the last check. `for_missing` says how far to
  // go for a blob that is absent.
  StoreReport repair_all(StoreReport report, Sources::Reach for_missing = Sources::Reach::anywhere);
  // Throws what keeps this directory from being changed.
  void prepare(const StorePath& directory, const Message& why_frozen);
  // `work` gives whether the store has changed. Its failure becomes the action for this path.
  bool attempt(const std::string& path, const std::function<bool()>& work);
  void note_action(const std::string& path, Action action) { actions_[path] = {std::move(action)}; }
  void note_repaired(Finding finding);
  // For when a manifest may have given the blobs that failed a size and an origin.
  void forget_failures_without_origin();

  // Gives each finding that stands what was tried for it.
  void add_actions(StoreReport& report) const;
  // A patch that did not reach the disk may still verify from the cache, and so have no finding.
  void add_unsynced_patches(StoreReport& report) const;
  [[nodiscard]] const std::vector<Finding>& repaired() const { return repaired_; }
  // Those that were repaired, half patched, or are symlinks to such a one.
  [[nodiscard]] std::set<std::string> written_paths() const;
  Sources& sources() { return sources_; }

 private:
  enum class Pass : std::uint8_t { manifests, other_blobs };

  [[nodiscard]] const Inventory& store() const { return checker_.inventory(); }
  [[nodiscard]] const StopCondition& stop() const { return checker_.context().stop; }

  // These give whether anything changed.
  bool try_all(StoreReport& report, Pass pass);
  bool try_one(const Finding& finding, std::size_t index);
  bool try_parts_without_digest(const StoreReport& report);
  bool fetch_part(Blob blob, Finding finding);

  [[nodiscard]] WantedBlob want(const Blob& blob, const engine::Outcome& judged,
                                const Finding& finding) const;
  // These give the finding its actions. The first gives the blob's new outcome, if that is known.
  std::optional<engine::Outcome> put_bytes_back(const WantedBlob& wanted, Finding& finding);
  void put_link_back(const WantedBlob& link, Finding& finding);
  [[nodiscard]] bool prefers_patch(const WantedBlob& wanted) const;
  void plan(const WantedBlob& wanted, Offer& offer, Finding& finding) const;
  bool patch_in_place(const WantedBlob& wanted, Offer& offer, Finding& finding,
                      std::optional<engine::Outcome>& verified);
  std::optional<engine::Outcome> replace_with_copy(const WantedBlob& wanted, Offer& offer,
                                                   Finding& finding);
  void conclude(Finding finding);

  void leave_repaired_manifests_unchecked();
  [[nodiscard]] bool has_changed_since(const Blob& blob, const engine::Outcome& judged) const;
  bool deserves_another_look(const Blob& blob, const engine::Outcome& judged);

  verify::Checker& checker_;
  const RepairOptions& options_;
  StoreLock& lock_;
  Wording wording_;
  Sources sources_;
  Sources::Reach for_missing_ = Sources::Reach::anywhere;
  // By digest. Listed once it is needed.
  std::optional<std::map<std::string, std::vector<QuarantinedFile>>> quarantined_;
  std::vector<Finding> repaired_;
  std::map<std::string, std::vector<Action>> actions_;  // By path, for each file that was tried.
  std::map<std::string, std::string> symlinks_;         // To the blobs that they lead to.
  std::set<StorePath> looked_again_;
  std::vector<std::string> tried_without_use_;
};

}  // namespace blobcheck::repair
