// Merging in steps equals merging at once because "replaces" is transitive: whatever a dropped part
// would have replaced, its successor replaces too. That is why each rule here runs one way only. A
// part that names its machine replaces one that does not, say, but never the reverse, or one
// machine could replace another by way of a part that names none.
#include "report/merge/latest.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <map>
#include <set>
#include <tuple>

#include "base/text.h"
#include "base/units.h"
#include "report/json.h"
#include "report/merge/merge.h"
#include "report/phrases.h"

namespace blobcheck::report {
namespace {

// Start times are in seconds. In a tie the worse counts, and then the one that covers more.
auto rank_of(const StoreReport& part) {
  return std::tuple(part.started, part.has_open(Severity::damage),
                    part.has_open(Severity::unverified), part.only_models.empty(),
                    part.only_models.size(), ~part.shard.count, ~part.shard.index, part.machine,
                    part.kind);
}

// Each part once. Parts of equal rank go by their text, so that the order given plays no role.
std::vector<StoreReport*> latest_first(std::vector<StoreReport>& parts) {
  std::map<decltype(rank_of({})), std::vector<StoreReport*>, std::greater<>> by_rank;
  for (StoreReport& part : parts) {
    by_rank[rank_of(part)].push_back(&part);
  }
  std::vector<StoreReport*> order;
  for (const auto& [rank, equals] : by_rank) {
    std::map<std::string, StoreReport*> by_text;
    for (StoreReport* const part : equals) {
      by_text.emplace(equals.size() > 1 ? to_json(Report{.stores = {*part}}) : "", part);
    }
    for (const auto& [text, part] : by_text) {
      order.push_back(part);
    }
  }
  return order;
}

bool covers_models(const StoreReport& later, const StoreReport& older) {
  return later.only_models.empty() ||
         (!older.only_models.empty() &&
          std::includes(later.only_models.begin(), later.only_models.end(),
                        older.only_models.begin(), older.only_models.end()));
}

// By the same shard, or by all the shards of any split; a whole store is a split into one.
bool is_replaced(const StoreReport& older, const std::vector<StoreReport>& later_parts) {
  if (older.undated && older.has_open(Severity::damage)) {
    return false;
  }
  std::map<std::uint64_t, std::set<std::uint64_t>> splits;
  for (const StoreReport& later : later_parts) {
    const bool is_sibling = later.shard.count == older.shard.count && later.shard != older.shard;
    if (is_sibling || later.undated || !may_be(older.machine, later.machine) ||
        !may_be(older.kind, later.kind) || !covers_models(later, older)) {
      continue;
    }
    std::set<std::uint64_t>& split = splits[later.shard.count];
    split.insert(later.shard.index);
    if (later.shard == older.shard || split.size() == later.shard.count) {
      return true;
    }
  }
  return false;
}

ReplacedPart record_of(const StoreReport& part) {
  ReplacedPart record{part.host, part.machine, part.path, part.only_models, part.shard};
  for (const Finding& finding : part.findings) {
    if (finding.is_open(Severity::damage)) {
      record.damaged_paths.push_back(finding.path);
      record.damage_seen = part.started;
    }
  }
  return record;
}

// One record for each scope, so that they do not pile up as the same audit is merged in daily.
void condense(std::vector<ReplacedPart>& records, const std::vector<StoreReport>& kept) {
  const auto scope = [](const auto& part) {
    return std::tuple(part.machine, part.only_models, part.shard.count, part.shard.index);
  };
  std::map<decltype(scope(ReplacedPart())), ReplacedPart> by_scope;
  for (const ReplacedPart& record : records) {
    if (const auto [known, is_new] = by_scope.try_emplace(scope(record), record); !is_new) {
      std::vector<std::string>& paths = known->second.damaged_paths;
      paths.insert(paths.end(), record.damaged_paths.begin(), record.damaged_paths.end());
      known->second.damage_seen = std::max(known->second.damage_seen, record.damage_seen);
    }
  }
  std::set<decltype(by_scope)::key_type> kept_scopes;
  for (const StoreReport& part : kept) {
    kept_scopes.insert(scope(part));
  }
  records.clear();
  for (auto& [key, record] : by_scope) {
    sort_unique(record.damaged_paths);
    if (!record.damaged_paths.empty() || (record.shard.count > 1 && !kept_scopes.contains(key))) {
      records.push_back(std::move(record));
    }
  }
}

struct DroppedDamage {
  std::set<std::string> paths;
  std::int64_t seen = 0;
  bool was_looked_for = true;
};

void add_dropped(DroppedDamage& dropped, const ReplacedPart& record, const Report& report) {
  std::set<std::string> paths(record.damaged_paths.begin(), record.damaged_paths.end());
  for (const StoreReport& store : report.stores) {
    if (store.host == record.host && store.path == record.path &&
        may_be(record.machine, store.machine)) {
      dropped.was_looked_for = dropped.was_looked_for && !store.has_open(Severity::unverified);
      for (const Finding& finding : store.findings) {
        if (finding.is_open(Severity::damage)) {
          paths.erase(finding.path);
        }
      }
    }
  }
  if (!paths.empty()) {
    dropped.seen = std::max(dropped.seen, record.damage_seen.value_or(0));
    dropped.paths.merge(paths);
  }
}

}  // namespace

void keep_latest(std::vector<StoreReport>& parts, std::vector<ReplacedPart>& replaced) {
  std::vector<StoreReport> kept;
  for (StoreReport* const part : latest_first(parts)) {
    if (is_replaced(*part, kept)) {
      replaced.push_back(record_of(*part));
    } else {
      kept.push_back(std::move(*part));
    }
  }
  parts = std::move(kept);
  condense(replaced, parts);
}

std::vector<std::string> dropped_damage_warnings(const Report& report) {
  const Overview overview(report);
  std::map<std::string, DroppedDamage> by_store;
  for (const ReplacedPart& record : report.replaced) {
    if (!record.damaged_paths.empty()) {
      add_dropped(by_store[overview.host_label(record.host, record.machine) + ':' + record.path],
                  record, report);
    }
  }
  std::vector<std::string> warnings;
  for (const auto& [store, dropped] : by_store) {
    if (!dropped.paths.empty()) {
      // A later merge derives this again to remove it from its input, so the words must not change.
      warnings.push_back(fmt::format(
          "damage in {} is dropped, since a later report replaces the one that found it at {}; {}: "
          "{}",
          store, format_time(dropped.seen),
          dropped.was_looked_for
              ? "unless it was repaired, two machines may be reporting under one name"
              : "the later check is incomplete, so the damage may still be there",
          some_of({dropped.paths.begin(), dropped.paths.end()}, 3)));
    }
  }
  return warnings;
}

}  // namespace blobcheck::report
