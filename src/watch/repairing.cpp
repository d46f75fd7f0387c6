// When the concerns of a WatchedStore are told, and when something is done about them.
#include "watch/watched_store.h"

namespace blobcheck::watch {
namespace {

// Besides those that an open waits for.
constexpr std::size_t kMostRepairs = 3;
// A store that never stands still must not hide a missing blob for good.
constexpr std::chrono::seconds kLongestWaitForQuiet{60};

bool has_download_of(const Inventory& inventory, const Digest& digest) {
  return std::ranges::any_of(inventory.findings, [&](const Finding& finding) {
    return finding.kind == FindingKind::partial &&
           finding.path.find(digest.hex) != std::string::npos;
  });
}

}  // namespace

// A store that is being copied or deleted lacks blobs for a while, and a file may be written in
// several goes.
bool WatchedStore::is_ripe(const std::string& path, const Concern& concern, LoopTime& time,
                           const RecentChanges& recent) {
  if (concern.is_repaired || concern.is_being_repaired) {
    return false;
  }
  const TrackedBlob* const blob = ledger_.find(StorePath::parse_or_top(path));
  if (concern.is_from_judgement) {
    // In a directory that may be no store, the other files have their say first.
    return blob != nullptr && blob->is_judged() &&
           (concern.finding.kind != FindingKind::no_digest || !has_unread_) &&
           (awaited_.contains(StorePath::parse_or_top(path)) ||
            time.has_reached(blob->judgement->quiet_since + kQuietTime));
  }
  if (concern.finding.kind != FindingKind::missing) {
    return true;
  }
  const bool is_up_to_date =
      recent.last_look > recent.last_change && reviewed_view_ == views_changed_;
  if (blob != nullptr && blob->file) {
    return false;
  }
  if (time.has_reached(recent.last_change + kQuietTime) && is_up_to_date) {
    return true;
  }
  return time.has_reached(concern.since + kLongestWaitForQuiet) &&
         !(concern.finding.digest && has_download_of(*view_.inventory, *concern.finding.digest));
}

void WatchedStore::tend_concerns(LoopTime& time, const RecentChanges& recent) {
  std::vector<std::pair<std::int64_t, std::string>> due;
  for (auto& [path, concern] : concerns_.all()) {
    if (!is_ripe(path, concern, time, recent)) {
      continue;
    }
    concerns_.tell_once(concern);
    const bool is_awaited = awaited_.contains(StorePath::parse_or_top(path));
    if (concerns_.calls_for_action(concern) &&
        (is_awaited || time.has_reached(concern.pauses.end()))) {
      due.emplace_back(
          is_awaited ? -1 : std::max<std::int64_t>(concern.finding.declared_size.value_or(0), 0),
          path);
    }
  }
  std::ranges::sort(due);
  for (const auto& [size, path] : due) {
    if (size < 0 || repairs_ < kMostRepairs) {
      start_repairing(path, recent);
    }
  }
  tell_advice();
}

RepairOrder WatchedStore::order_for(const std::string& path) {
  const TrackedBlob* const blob = ledger_.find(StorePath::parse_or_top(path));
  RepairOrder order{.paths = {path},
                    .covers_manifests = blob == nullptr,
                    .is_awaited = awaited_.contains(StorePath::parse_or_top(path))};
  // A manifest that comes back may say where such a blob is to be had.
  for (const auto& [other, concern] : concerns_.all()) {
    if (order.covers_manifests && concern.is_from_judgement && concern.told &&
        concern.finding.models.empty() && !concern.is_being_repaired) {
      order.paths.insert(other);
    }
  }
  return order;
}

void WatchedStore::start_repairing(const std::string& path, const RecentChanges& recent) {
  const RepairOrder order = order_for(path);
  std::set<std::string> claims;
  for (const std::string& one : order.paths) {
    const TrackedBlob* const blob = ledger_.find(StorePath::parse_or_top(one));
    claims.insert(blob != nullptr ? blob->digest.hex : "");
  }
  if (std::ranges::any_of(claims,
                          [&](const auto& claim) { return being_repaired_.contains(claim); })) {
    return;
  }
  being_repaired_.insert(claims.begin(), claims.end());
  for (const std::string& one : order.paths) {
    concerns_.find(one)->is_being_repaired = true;
  }
  ++repairs_;
  send([order, known = knowledge(recent), share = lock_share_](
           Resources& resources) { return repair(resources, known, order, share); },
       [this, order, claims](const std::optional<StoreReport>& report) {
         --repairs_;
         std::erase_if(being_repaired_, [&](const auto& claim) { return claims.contains(claim); });
         concerns_.take_repairing(order, report.value_or(StoreReport()));
         for (const std::string& one : order.paths) {
           if (const Concern* const concern = concerns_.find(one);
               concern != nullptr && concern->is_repaired) {
             ledger_.note_repair(StorePath::parse_or_top(one));
           }
           ledger_.look_again(StorePath::parse_or_top(one));
         }
         want_review();
       });
}

}  // namespace blobcheck::watch
