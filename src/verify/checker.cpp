// A store is read while its owner pulls and removes models. A manifest may be caught half written,
// or read just before it and its blobs are deleted. So a missing blob or a bad manifest is told
// only if a second look at the store shows it again, from a manifest that did not change meanwhile.

#include "verify/checker.h"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "platform/error.h"
#include "platform/process.h"
#include "verify/guess.h"
#include "verify/misnamed.h"

namespace blobcheck::verify {
namespace {

using namespace std::chrono_literals;
using Sighting = std::pair<std::optional<FileIdentity>, std::optional<FileIdentity>>;

constexpr int kMostLooks = 5;

Sighting sight(const std::string& path) {
  const auto identity = [](const std::optional<platform::FileInfo>& info) {
    return info ? std::optional(info->identity) : std::nullopt;
  };
  try {
    return {identity(platform::link_info_of(path)), identity(platform::info_of(path))};
  } catch (const platform::Error&) {
    return {};
  }
}

// Owners empty a manifest and then write it, so a new, empty one may be about to be filled.
bool may_be_half_written(const Sighting& seen) {
  return seen.second && seen.second->size == 0 &&
         seen.second->ctime_ns > platform::nanoseconds_since_1970() - kNanosPerSecond;
}

Target target_for(const Blob& blob) {
  const auto purpose = !blob.name_is_certain     ? Target::Purpose::probe
                       : blob.is_unread_manifest ? Target::Purpose::judge_anew
                                                 : Target::Purpose::judge;
  return {blob.path, blob.digest, purpose};
}

bool blames_a_manifest(const Finding& finding) {
  return finding.kind == FindingKind::manifest_invalid ||
         finding.kind == FindingKind::manifest_size;
}

bool is_absent(const std::optional<Outcome>& outcome) {
  return outcome && outcome->status == Outcome::Status::absent;
}

}  // namespace

Checker::Checker(Inventory inventory, InventorySource reread, Scope scope, const Context& context)
    : inventory_(std::move(inventory)),
      reread_(std::move(reread)),
      scope_(std::move(scope)),
      engine_(inventory_.root, context, scope_.name()) {
  narrow_to_models(inventory_, scope_.models);
  outcomes_.resize(inventory_.blobs.size());
}

void Checker::set_outcome(std::size_t blob, std::optional<Outcome> outcome) {
  outcomes_.at(blob) = std::move(outcome);
}

void Checker::refresh() {
  std::unordered_map<std::string, std::pair<Digest, Outcome>> known;
  for (std::size_t i = 0; i < inventory_.blobs.size(); ++i) {
    Blob& blob = inventory_.blobs[i];
    if (outcomes_[i] && !is_absent(outcomes_[i])) {
      known.emplace(std::move(blob.path),
                    std::pair(std::move(blob.digest), std::move(*outcomes_[i])));
    }
  }
  const std::vector<Model> asked_for =
      scope_.models.empty() ? std::vector<Model>() : inventory_.models;
  inventory_ = {};
  outcomes_ = {};
  inventory_ = reread_();
  narrow_to_models(inventory_, scope_.models);
  for (const Model& model : asked_for) {
    if (!has_model(inventory_, model.name)) {
      inventory_.models.push_back(model);
      inventory_.findings.push_back(
          {FindingKind::unstable, ".", "the model was removed while it was checked", {model.name}});
    }
  }
  outcomes_.resize(inventory_.blobs.size());
  for (std::size_t i = 0; i < inventory_.blobs.size(); ++i) {
    const auto found = known.find(inventory_.blobs[i].path);
    if (found != known.end() && found->second.first == inventory_.blobs[i].digest) {
      outcomes_[i] = std::move(found->second.second);
    }
  }
}

void Checker::inspect_the_rest() {
  std::vector<std::size_t> places;
  std::vector<Target> targets;
  targets.reserve(inventory_.blobs.size());
  for (std::size_t i = 0; i < inventory_.blobs.size(); ++i) {
    const Blob& blob = inventory_.blobs[i];
    if (!outcomes_[i] && (!scope_.shard || scope_.shard->holds(blob.digest))) {
      places.push_back(i);
      targets.push_back(target_for(blob));
    }
  }
  std::vector<Outcome> found = engine_.inspect(targets);
  for (std::size_t i = 0; i < places.size(); ++i) {
    outcomes_[places[i]] = std::move(found[i]);
  }
}

StoreReport Checker::assess_now() {
  inspect_the_rest();
  for (std::size_t i = 0; i < inventory_.blobs.size(); ++i) {
    // Or the blobs that this manifest names would pass for checked.
    if (inventory_.blobs[i].is_unread_manifest && outcomes_[i] && outcomes_[i]->is_sound()) {
      outcomes_[i]->status = Outcome::Status::unstable;
      outcomes_[i]->detail = "one read of this manifest failed and another did not";
    }
  }
  if (inventory_.is_guessed && some_name_is_a_digest(inventory_, outcomes_, engine_)) {
    inventory_.is_guessed = false;
  }
  return assess(inventory_, outcomes_);
}

Checker::Doubts Checker::doubts_in(const StoreReport& report) const {
  Doubts doubts;
  for (const Finding& finding : report.findings) {
    if (blames_a_manifest(finding)) {
      doubts.emplace(finding.path, finding.kind);
    }
  }
  for (std::size_t i = 0; i < inventory_.blobs.size(); ++i) {
    if (is_absent(outcomes_[i]) && !inventory_.blobs[i].uses.empty()) {
      doubts.emplace(inventory_.referrers[inventory_.blobs[i].uses.front().referrer].path,
                     FindingKind::missing);
    }
  }
  return doubts;
}

void Checker::withdraw_unproven(StoreReport& report, const Doubts& steady) {
  constexpr const char* kWhy = "the store kept changing while this was checked";
  for (std::size_t i = 0; i < inventory_.blobs.size(); ++i) {
    const auto& uses = inventory_.blobs[i].uses;
    if (is_absent(outcomes_[i]) && !uses.empty() &&
        !steady.contains(
            {inventory_.referrers[uses.front().referrer].path, FindingKind::missing})) {
      outcomes_[i] = Outcome{.status = Outcome::Status::unstable, .detail = kWhy};
    }
  }
  report = assess(inventory_, outcomes_);
  for (Finding& finding : report.findings) {
    if (blames_a_manifest(finding) && !steady.contains({finding.path, finding.kind})) {
      finding = {FindingKind::unstable, finding.path, kWhy, finding.models};
    }
  }
  sort_findings(report.findings);
  report.grade_models();
}

StoreReport Checker::check() {
  StoreReport report = assess_now();
  Doubts steady;
  for (int look = 1;; ++look) {
    const Doubts doubts = doubts_in(report);
    if (std::includes(steady.begin(), steady.end(), doubts.begin(), doubts.end())) {
      break;
    }
    if (look == kMostLooks) {
      withdraw_unproven(report, steady);
      break;
    }
    std::map<Doubts::value_type, Sighting> before;
    for (const auto& doubt : doubts) {
      before.emplace(doubt, sight(inventory_.path_to(doubt.first)));
    }
    if (std::any_of(before.begin(), before.end(),
                    [](const auto& entry) { return may_be_half_written(entry.second); })) {
      (void)engine_.context().pace.sleep_until(Pace::Clock::now() + 250ms);
    }
    report = {};
    refresh();
    report = assess_now();
    steady.clear();
    for (const auto& [doubt, seen] : before) {
      if (sight(inventory_.path_to(doubt.first)) == seen) {
        steady.insert(doubt);
      }
    }
  }
  point_out_misnamed(report, inventory_, outcomes_, engine_);
  if (!scope_.shard ||
      scope_.shard->index == 0) {  // Every shard tells of these, and one counts them.
    report.blobs.unverified += static_cast<std::uint64_t>(std::count_if(
        inventory_.findings.begin(), inventory_.findings.end(),
        [](const Finding& finding) { return finding.kind == FindingKind::no_digest; }));
  }
  report.bytes_read = engine_.bytes_read();
  return report;
}

}  // namespace blobcheck::verify
