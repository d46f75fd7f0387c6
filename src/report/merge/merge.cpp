// A merge works on parts. A part is what one run found in one store, or in one shard of it, with
// its own start time and scope. Merged inputs are first split back into parts, so that merging in
// steps equals merging at once. Then latest.cpp drops the parts that later ones replace, and the
// shards that remain are joined.

#include "report/merge/merge.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <set>
#include <tuple>

#include "base/text.h"
#include "report/merge/latest.h"

namespace blobcheck::report {
namespace {

// The shards of one split, by index.
using Parts = std::map<std::uint64_t, StoreReport>;

// Parts with one host and path, and what is remembered of those that they replaced.
struct Location {
  std::vector<StoreReport> parts;
  std::vector<ReplacedPart> replaced;
};

void append_new(std::vector<std::string>& to, const std::vector<std::string>& from) {
  for (const std::string& text : from) {
    if (std::find(to.begin(), to.end(), text) == to.end()) {
      to.push_back(text);
    }
  }
}

template <typename Element>
void append_all(std::vector<Element>& to, const std::vector<Element>& from) {
  to.insert(to.end(), from.begin(), from.end());
}

// The first builds of 0.1 gave a merged report only the time of its oldest part and the union of
// their models. These are the signs of one that a single run does not have.
bool is_early_merge(const Report& report) {
  if (!report.version.starts_with("0.1.")) {
    return false;
  }
  std::set<std::string_view> paths;
  for (const StoreReport& store : report.stores) {
    if (store.started || !store.machine.empty()) {
      return false;
    }
    const auto lacks_shard = [&](const Finding& finding) {
      return finding.kind == FindingKind::not_reached && finding.path == "." && !store.kind.empty();
    };
    if (store.host != report.stores[0].host || !paths.insert(store.path).second ||
        std::ranges::any_of(store.findings, lacks_shard)) {
      return true;
    }
  }
  return report.kernel.find(',') != std::string::npos ||
         (paths.size() > 1 && !report.only_models.empty());
}

std::vector<StoreReport> parts_of(Report report) {
  const bool lacks_times = is_early_merge(report);
  std::vector<StoreReport> parts;
  for (StoreReport& store : report.stores) {
    if (!store.started) {
      store.started = report.started;
      // A clean store may be taken for older than it is, but not for covering more models.
      store.undated |=
          lacks_times && (store.verdict() != Verdict::clean || !report.only_models.empty());
      store.shard = report.shard.value_or(Shard());
      if (store.only_models.empty()) {
        store.only_models = report.only_models;
      }
    }
    if (store.shards.empty()) {
      parts.push_back(std::move(store));
    } else {
      std::ranges::move(store.shards, std::back_inserter(parts));
    }
  }
  for (StoreReport& part : parts) {
    sort_unique(part.only_models);
  }
  return parts;
}

std::vector<ModelReport> joined_models(const Parts& parts) {
  std::map<std::string, ModelReport> by_name;
  for (const auto& [index, part] : parts) {
    for (const ModelReport& model : part.models) {
      ModelReport& joined = by_name.try_emplace(model.name, ModelReport{model.name}).first->second;
      joined.size = std::max(joined.size, model.size);
      joined.blobs = std::max(joined.blobs, model.blobs);
      joined.intact_blobs += model.intact_blobs;
    }
  }
  std::vector<ModelReport> models;
  models.reserve(by_name.size());
  for (auto& [name, model] : by_name) {
    models.push_back(std::move(model));
  }
  return models;
}

// What distinguishes findings. A blob has one finding of a kind, but a manifest or a
// directory may have several that differ only in their message.
auto identity_of(const Finding& finding) {
  const bool is_about_blob = finding.digest && finding.kind != FindingKind::manifest_invalid &&
                             finding.kind != FindingKind::manifest_size &&
                             finding.kind != FindingKind::manifest_quirk;
  return std::tuple(finding.kind, finding.path, finding.repaired,
                    finding.digest ? finding.digest->hex : "",
                    is_about_blob ? std::string() : finding.message);
}

// Every shard reports an unreadable manifest or directory, which must be listed only once.
std::vector<Finding> joined_findings(const Parts& parts) {
  std::vector<Finding> findings;
  std::map<decltype(identity_of({})), std::size_t> index_of;
  for (const auto& [index, part] : parts) {
    for (const Finding& finding : part.findings) {
      const auto [known, is_new] = index_of.try_emplace(identity_of(finding), findings.size());
      if (is_new) {
        findings.push_back(finding);
      } else {
        append_new(findings[known->second].models, finding.models);
      }
    }
  }
  return findings;
}

// One shard's advice is already in order, even if its steps do not state their purpose.
std::vector<Step> joined_advice(const Parts& parts) {
  std::vector<Step> steps;
  bool is_mixed = false;
  for (const auto& [index, part] : parts) {
    if (!part.advice.empty() && part.advice != steps) {
      is_mixed = !steps.empty();
      append_all(steps, part.advice);
    }
  }
  if (is_mixed) {
    order_advice(steps);
  }
  return steps;
}

void note_missing_shards(StoreReport& store, const std::set<std::uint64_t>& reported,
                         std::uint64_t count) {
  constexpr std::size_t kMostNamed = 10;
  std::vector<std::string> missing;
  for (std::uint64_t index = 0; index < count && missing.size() < kMostNamed; ++index) {
    if (!reported.contains(index)) {
      missing.push_back(fmt::format("{}/{}", index, count));
    }
  }
  const std::uint64_t others = count - reported.size() - missing.size();
  store.findings.push_back(
      {FindingKind::not_reached, ".",
       fmt::format("there is no report for shard {}{}. If the shards ran on several machines, give "
                   "them all the same --host",
                   join(missing, ", "), others > 0 ? fmt::format(" and {} more", others) : "")});
}

void note_models_that_no_shard_covered(StoreReport& store) {
  Finding finding{FindingKind::not_reached, ".",
                  "not fully checked, because the store changed between the shards' runs; run the "
                  "shards again"};
  std::set<std::string_view> skipped;
  for (const Finding& notice : store.findings) {
    if (notice.kind == FindingKind::not_checked) {
      skipped.insert(notice.models.begin(), notice.models.end());
    }
  }
  for (const ModelReport& model : store.models) {
    if (model.status == ModelStatus::unverified && !skipped.contains(model.name)) {
      finding.models.push_back(model.name);
    }
  }
  if (!finding.models.empty() && !store.has_open(Severity::unverified)) {
    store.findings.push_back(std::move(finding));
  }
}

// A shard that a later, wider report replaced is not missing.
std::set<std::uint64_t> reported_shards(const StoreReport& store, const Parts& parts,
                                        const std::vector<ReplacedPart>& replaced) {
  std::set<std::uint64_t> reported;
  for (const auto& [index, part] : parts) {
    reported.insert(index);
  }
  for (const ReplacedPart& record : replaced) {
    if (record.machine == store.machine && record.only_models == store.only_models &&
        record.shard.count == parts.begin()->second.shard.count) {
      reported.insert(record.shard.index);
    }
  }
  return reported;
}

StoreReport join_shards(Parts parts, const std::vector<ReplacedPart>& replaced) {
  const StoreReport& first = parts.begin()->second;
  const std::uint64_t count = first.shard.count;
  StoreReport store{.host = first.host,
                    .path = first.path,
                    .models = joined_models(parts),
                    .only_models = first.only_models,
                    .started = first.started};
  for (const auto& [index, shard] : parts) {
    store.kind = store.kind.empty() ? shard.kind : store.kind;
    store.machine = store.machine.empty() ? shard.machine : store.machine;
    store.started = std::min(store.started, shard.started);
    store.blobs += shard.blobs;
    store.sealed += shard.sealed;
    store.bytes_read += shard.bytes_read;
    if (shard.bytes_fetched) {
      store.bytes_fetched = store.bytes_fetched.value_or(0) + *shard.bytes_fetched;
    }
    if (const auto since = shard.unchanged_since) {
      store.unchanged_since = std::min(*since, store.unchanged_since.value_or(*since));
    }
    append_new(store.notes, shard.notes);
  }
  store.advice = joined_advice(parts);
  store.findings = joined_findings(parts);
  store.grade_models();
  if (const auto reported = reported_shards(store, parts, replaced); reported.size() < count) {
    note_missing_shards(store, reported, count);
  } else if (parts.size() < count) {
    store.notes.emplace_back(
        "Only some shards are shown here, because a later report replaced the others.");
  } else {
    note_models_that_no_shard_covered(store);
  }
  sort_findings(store.findings);
  for (auto& [index, part] : parts) {
    store.shards.push_back(std::move(part));
  }
  return store;
}

// Shards join if they name the same machine and kind. One that lacks either, as when it found no
// store or no machine id, fills a gap only if there is just one that it could fill.
std::vector<Parts> group_into_splits(std::vector<StoreReport> parts) {
  const auto order = [](const StoreReport& part) {
    return std::tuple(part.machine.empty(), part.kind.empty(), part.machine, part.kind,
                      part.only_models, part.shard.count);
  };
  std::stable_sort(parts.begin(), parts.end(),
                   [&](const auto& a, const auto& b) { return order(a) < order(b); });
  struct Split {
    StoreReport scope;
    Parts parts;
  };
  std::vector<Split> splits;
  for (StoreReport& part : parts) {
    const auto has_gap = [&](const Split& split) {
      return split.scope.shard.count == part.shard.count &&
             !split.parts.contains(part.shard.index) &&
             split.scope.only_models == part.only_models &&
             may_be(part.machine, split.scope.machine) && may_be(part.kind, split.scope.kind);
    };
    auto target = std::find_if(splits.begin(), splits.end(), has_gap);
    if (!splits.empty() && order(splits.back().scope) == order(part) && has_gap(splits.back())) {
      target = std::prev(splits.end());
    } else if (std::count_if(target, splits.end(), has_gap) != 1) {
      target = splits.insert(splits.end(), {{.kind = part.kind,
                                             .machine = part.machine,
                                             .only_models = part.only_models,
                                             .shard = part.shard},
                                            {}});
    }
    const std::uint64_t index = part.shard.index;
    target->parts.emplace(index, std::move(part));
  }
  std::vector<Parts> groups;
  groups.reserve(splits.size());
  for (Split& split : splits) {
    groups.push_back(std::move(split.parts));
  }
  return groups;
}

// Everything but the stores.
Report joined_heads(const std::vector<Report>& reports) {
  Report merged{.started = reports.empty() ? 0 : reports[0].started};
  std::vector<std::string> kernels;
  for (const Report& report : reports) {
    merged.started = std::min(merged.started, report.started);
    merged.seconds = std::max(merged.seconds, report.seconds);
    for (const std::string_view kernel : split(report.kernel, ',')) {
      kernels.emplace_back(kernel);
    }
    // The warnings about dropped damage are derived again from the merged result.
    auto lasting = report.warnings;
    for (const std::string& warning : dropped_damage_warnings(report)) {
      std::erase(lasting, warning);
    }
    append_all(merged.warnings, lasting);
    append_all(merged.errors, report.errors);
  }
  std::erase(kernels, "");
  sort_unique(kernels);
  sort_unique(merged.warnings);
  sort_unique(merged.errors);
  merged.kernel = join(kernels, ",");
  return merged;
}

}  // namespace

Report merge(std::vector<Report> reports) {
  Report merged = joined_heads(reports);
  std::map<std::pair<std::string, std::string>, Location> locations;
  for (Report& report : reports) {
    for (const ReplacedPart& record : report.replaced) {
      locations[{record.host, record.path}].replaced.push_back(record);
    }
    for (StoreReport& part : parts_of(std::move(report))) {
      Location& location = locations[{part.host, part.path}];
      location.parts.push_back(std::move(part));
    }
  }
  for (auto& [name, location] : locations) {
    keep_latest(location.parts, location.replaced);
    for (Parts& parts : group_into_splits(std::move(location.parts))) {
      StoreReport& first = parts.begin()->second;
      merged.stores.push_back(first.shard.count == 1
                                  ? std::move(first)
                                  : join_shards(std::move(parts), location.replaced));
    }
    append_all(merged.replaced, location.replaced);
  }
  for (const StoreReport& store : merged.stores) {
    // The oldest part that counts says how fresh the whole is.
    const std::int64_t started = store.started.value_or(0);
    merged.started = &store == merged.stores.data() ? started : std::min(merged.started, started);
    append_all(merged.only_models, store.only_models);
  }
  sort_unique(merged.only_models);
  // First, since a page shows only so many.
  const std::vector<std::string> dropped = dropped_damage_warnings(merged);
  merged.warnings.insert(merged.warnings.begin(), dropped.begin(), dropped.end());
  return merged;
}

}  // namespace blobcheck::report
