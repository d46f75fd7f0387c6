#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "repair/in_place/overlay.h"
#include "repair/sources/sources.h"
#include "repair/store_lock.h"
#include "verify/check.h"

namespace blobcheck::repair {

// Repairs the blobs of one store, or in a dry run plans that. It tries each only once.
class BlobRepairer {
 public:
  BlobRepairer(const verify::CheckContext& context, const Selection& selection,
               const RepairOptions& options, StoreLock& lock)
      : context_(context),
        selection_(selection),
        options_(options),
        lock_(lock),
        sources_(options, context.engine) {}

  // Goes on until nothing is left to try, and gives the last check. `view` made `checked`, and may
  // read the store with other manifests. `for_missing` says how far to go for an absent blob.
  verify::CheckResult repair_all(const verify::CheckContext& view, verify::CheckResult checked,
                                 Sources::Reach for_missing = Sources::Reach::anywhere);
  // It grows whenever a repair may have changed the store.
  [[nodiscard]] std::size_t changes() const { return changes_; }
  // Throws what keeps this directory from being changed.
  void prepare(const Inventory& inventory, const StorePath& directory,
               const std::string& read_only_reason);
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

  [[nodiscard]] const Inventory& store() const { return *checked_.inventory; }
  [[nodiscard]] const StopCondition& stop() const { return context_.stop(); }

  // These give whether anything changed.
  bool try_all(Pass pass);
  bool try_one(const Finding& finding, std::size_t index);
  bool try_parts_without_digest();
  bool fetch_part(Blob blob, Finding finding);

  [[nodiscard]] WantedBlob want(const Blob& blob, const engine::Outcome& judged,
                                const Finding& finding) const;
  // These give the finding its actions. The first gives the blob's new outcome, if that is known.
  std::optional<engine::Outcome> put_bytes_back(const WantedBlob& wanted, Finding& finding);
  void put_symlink_back(const WantedBlob& symlink, Finding& finding);
  [[nodiscard]] bool finishes_patch(const Finding& finding) const;
  void plan(const WantedBlob& wanted, Offer& offer, Finding& finding) const;
  std::optional<engine::Outcome> take_offer(const WantedBlob& wanted, Offer& offer,
                                            Finding& finding);
  // It matches the digest. Null if the file cannot be patched.
  std::unique_ptr<Overlay> fill_overlay(const WantedBlob& wanted, Offer& offer, std::string& how);
  std::optional<engine::Outcome> replace_with_copy(const WantedBlob& wanted, Offer& offer,
                                                   Finding& finding);
  void refuse_to_replace_another_version(const WantedBlob& wanted, Draft& published) const;
  void conclude(Finding finding);

  void leave_repaired_manifests_unchecked();
  [[nodiscard]] bool has_changed_since(const Blob& blob, const engine::Outcome& judged) const;
  bool deserves_another_look(const Blob& blob, const engine::Outcome& judged);

  const verify::CheckContext& context_;
  const Selection& selection_;
  const RepairOptions& options_;
  StoreLock& lock_;

  Sources sources_;
  verify::CheckResult checked_;  // Only during `repair_all`.
  std::size_t changes_ = 0;
  Sources::Reach for_missing_ = Sources::Reach::anywhere;
  // By digest. Listed once it is needed.
  std::optional<std::map<std::string, std::vector<QuarantinedFile>>> quarantined_;
  std::vector<Finding> repaired_;
  std::map<std::string, std::vector<Action>> actions_;  // By path, for each file that was tried.
  std::map<std::string, std::string> symlinks_;         // To the blobs that they lead to.
  std::map<std::string, std::string> half_patched_;     // By path, with the cause.
  std::set<StorePath> looked_again_;
  std::vector<std::string> tried_without_use_;
};

}  // namespace blobcheck::repair
