#include "report/phrases.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/text.h"
#include "base/units.h"

namespace blobcheck::report {
namespace {

std::size_t models_that_are(const StoreReport& store, ModelStatus status) {
  return static_cast<std::size_t>(std::ranges::count(store.models, status, &ModelReport::status));
}

const char* is_or_are(std::uint64_t count) {
  return count == 1 ? "is" : "are";
}

std::uint64_t count_users_changes(const StoreReport& store) {
  return static_cast<std::uint64_t>(std::ranges::count_if(store.findings, [](const Finding& one) {
    return one.is_users_change() && one.is_open(Severity::damage);
  }));
}

std::string damage_headline(const StoreReport& store) {
  if (std::ranges::all_of(store.findings, [](const Finding& finding) {
        return finding.is_users_change() || !finding.is_open(Severity::damage);
      })) {
    const std::uint64_t changed = count_users_changes(store);
    return fmt::format("{} {} modified or moved", counted(changed, "file"),
                       changed == 1 ? "was" : "were");
  }
  if (const std::size_t damaged = models_that_are(store, ModelStatus::damaged); damaged > 0) {
    if (store.models.size() == 1) {
      return "1 model is damaged";
    }
    return fmt::format("{} of {} {} damaged", damaged, counted(store.models.size(), "model"),
                       is_or_are(damaged));
  }
  if (store.blobs.damaged == 0) {
    return "a manifest, index or checksum list is damaged";
  }
  return fmt::format("{} {} damaged", counted(store.blobs.damaged, "blob"),
                     is_or_are(store.blobs.damaged));
}

std::string clean_headline(const StoreReport& store) {
  const auto repaired =
      static_cast<std::uint64_t>(std::ranges::count(store.findings, true, &Finding::repaired));
  const std::string prefix = repaired == 0 ? "" : counted(repaired, "file") + " repaired; ";
  if (store.models.empty() && store.blobs.total() == 0) {
    return prefix + "there is nothing to check";
  }
  if (store.blobs.total() == 0 && models_that_are(store, ModelStatus::ok) == 0) {
    return "no damage found, but nothing here was verified";
  }
  if (store.models.empty() || models_that_are(store, ModelStatus::ok) < store.models.size()) {
    return prefix + "no damage among " + counted(store.blobs.total(), "blob");
  }
  return prefix + "no damage in " + counted(store.models.size(), "model");
}

std::vector<std::string> short_names(const std::vector<FileName>& files) {
  constexpr std::size_t kShortCommit = 7;
  std::vector<std::string> names;
  names.reserve(files.size());
  for (const FileName& file : files) {
    names.push_back(full_name({file.name, file.revision.substr(0, kShortCommit)}));
  }
  return names;
}

std::string scope_text(const std::optional<Shard>& shard, const std::vector<std::string>& models) {
  std::vector<std::string> parts;
  if (shard) {
    parts.push_back(fmt::format("shard {}/{}", shard->index, shard->count));
  }
  if (!models.empty()) {
    parts.push_back("only " + some_of(models, 5));
  }
  return join(parts, "; ");
}

std::string suspects_headline(std::uint64_t count) {
  return counted(count, "model file") + (count == 1 ? " looks corrupt" : " look corrupt");
}

std::string incomplete_headline(const StoreReport& store) {
  if (const std::uint64_t suspects = count_suspects(store); suspects > 0) {
    return suspects_headline(suspects);
  }
  if (const auto count = static_cast<std::uint64_t>(
          std::ranges::count(store.findings, FindingKind::differs, &Finding::kind));
      count > 0) {
    return fmt::format("no damage found, but {} {} not what was published", counted(count, "file"),
                       is_or_are(count));
  }
  const auto lacks_digest = [](const Finding& finding) {
    return !finding.is_open(Severity::unverified) ||
           (finding.kind == FindingKind::no_digest && finding.role == "model");
  };
  if (store.blobs.unverified > 0 && std::ranges::all_of(store.findings, lacks_digest)) {
    return fmt::format("no damage found, but {} no digest",
                       counted(store.blobs.unverified, "model file") +
                           (store.blobs.unverified == 1 ? " has" : " have"));
  }
  return store.blobs.verified + store.blobs.unchanged == 0
             ? "nothing was checked"
             : "no damage found, but not everything was checked";
}

}  // namespace

Overview::Overview(const Report& report) {
  std::map<std::string_view, std::string_view> machine_of;
  for (const StoreReport& store : report.stores) {
    blobs += store.blobs;
    bytes_read += store.bytes_read;
    if (machine_of.try_emplace(store.host, store.machine).first->second != store.machine) {
      shared_host_names.insert(store.host);
    }
    for (const ModelReport& model : store.models) {
      if (model.status == ModelStatus::damaged) {
        damaged_models.push_back(model.name);
      }
    }
  }
  sort_unique(damaged_models);
  many_hosts = machine_of.size() > 1 || !shared_host_names.empty();
}

std::string Overview::host_label(const std::string& host, const std::string& machine) const {
  return shared_host_names.contains(host) && !machine.empty() ? fmt::format("{}[{}]", host, machine)
                                                              : host;
}

std::string Overview::location_of(const StoreReport& store) const {
  return (many_hosts ? host_label(store.host, store.machine) + ':' : "") + store.path;
}

std::string report_headline(const Report& report) {
  const Verdict verdict = report.verdict();
  if (report.stores.empty()) {
    return "nothing was checked";
  }
  if (report.stores.size() == 1 && report.stores[0].verdict() == verdict) {
    return headline(report.stores[0]);
  }
  const std::string stores = counted(report.stores.size(), "store");
  if (verdict == Verdict::clean) {
    return "no damage in " + stores;
  }
  std::uint64_t suspects = 0;
  for (const StoreReport& store : report.stores) {
    suspects += count_suspects(store);
  }
  if (verdict == Verdict::incomplete) {
    return suspects > 0 ? suspects_headline(suspects)
                        : "no damage found, but the check is incomplete";
  }
  const auto damaged = static_cast<std::uint64_t>(
      std::ranges::count(report.stores, Verdict::damaged, &StoreReport::verdict));
  return fmt::format("{} of {} {} damaged{}", damaged, stores, is_or_are(damaged),
                     suspects > 0 ? "; " + suspects_headline(suspects) : "");
}

std::string headline(const StoreReport& store) {
  const auto unloadable = static_cast<std::uint64_t>(
      std::ranges::count(store.findings, FindingKind::unloadable, &Finding::kind));
  std::string text =
      by_verdict(store.verdict(), damage_headline, incomplete_headline, clean_headline)(store);
  if (store.verdict() == Verdict::damaged && count_suspects(store) > 0) {
    text += "; " + suspects_headline(count_suspects(store));
  }
  if (unloadable == 0) {
    return text;
  }
  return fmt::format("{}; {} cannot load, although {}", text, counted(unloadable, "model file"),
                     unloadable == 1 ? "its digest matches" : "their digests match");
}

std::string damaged_tensors(const Finding& finding) {
  if (finding.tensors.empty()) {
    return "";
  }
  std::string lead = finding.modified ? "changed tensors: " : "damaged tensors: ";
  if (finding.kind == FindingKind::suspect) {
    lead = "suspect tensors: ";
  }
  return lead + join(finding.tensors, ", ") +
         (finding.tensors.size() < kMaxListedTensors ? "" : ", and perhaps more");
}

std::string blob_summary(const StoreReport& store) {
  std::vector<std::string> parts{fmt::format("{} verified now", store.blobs.verified)};
  if (store.sealed > 0) {
    parts.front() += fmt::format(" ({} only as unchanged since sealing)", store.sealed);
  }
  if (store.blobs.unchanged > 0) {
    parts.push_back(fmt::format(
        "{} unchanged since {}", store.blobs.unchanged,
        store.unchanged_since ? format_time(*store.unchanged_since) : "an earlier check"));
  }
  const std::uint64_t changed = count_users_changes(store);
  if (store.blobs.damaged > changed) {
    parts.push_back(fmt::format("{} damaged", store.blobs.damaged - changed));
  }
  if (changed > 0) {
    parts.push_back(fmt::format("{} modified or moved", changed));
  }
  const std::uint64_t suspects = std::min(count_suspects(store), store.blobs.unverified);
  if (suspects > 0) {
    parts.push_back(fmt::format("{} suspect", suspects));
  }
  if (store.blobs.unverified > suspects) {
    parts.push_back(fmt::format("{} not checked", store.blobs.unverified - suspects));
  }
  return join(parts, ", ");
}

std::string part_name(const Finding& finding) {
  if (finding.kind == FindingKind::manifest_invalid || finding.kind == FindingKind::manifest_size) {
    return "manifest";
  }
  if (!finding.files.empty()) {
    return some_of(short_names(finding.files), 3);
  }
  return finding.role == "model" ? "model weights" : finding.role;
}

std::string scope_of(const Report& report) {
  const bool has_whole_store =
      std::any_of(report.stores.begin(), report.stores.end(),
                  [&](const StoreReport& store) { return scope_of(store, report).empty(); });
  return has_whole_store ? "" : scope_text(report.shard, report.only_models);
}

std::string scope_of(const StoreReport& store, const Report& report) {
  const bool has_own_scope = store.started || !store.only_models.empty();
  return scope_text(report.shard, has_own_scope ? store.only_models : report.only_models);
}

std::string full_name(const FileName& file) {
  return file.revision.empty() ? file.name : file.name + " at " + file.revision;
}

std::vector<std::string> notes_of(const StoreReport& store, const Report& report) {
  std::vector<std::string> notes = store.notes;
  if (store.started && store.only_models != report.only_models) {
    notes.push_back(store.only_models.empty() ? "All of this store was checked."
                                              : "Only these models were checked: " +
                                                    some_of(store.only_models, 10) + '.');
  }
  if (store.undated && store.verdict() == Verdict::damaged) {
    notes.emplace_back(
        "The time of this check is not known, so no later report replaces its damage. Once it is "
        "out of date, leave it out of the merge.");
  }
  return notes;
}

std::string actions_text(const Finding& finding) {
  std::vector<std::string> parts;
  for (const Action& action : finding.actions) {
    if (action.kind == Action::Kind::not_repaired) {
      parts.push_back("not repaired: " + action.detail);
    } else if (action.kind == Action::Kind::not_moved) {
      parts.push_back("not moved: " + action.detail);
    } else {
      parts.push_back(action.detail);
    }
  }
  return join(parts, "; ");
}

std::string quarantine_lead(const Finding& finding) {
  if (std::ranges::any_of(finding.actions, &Action::is_patch)) {
    return "the overwritten bytes are in";
  }
  return finding.modified ? "your version was moved to" : "the damaged file was moved to";
}

std::uint64_t count_suspects(const StoreReport& store) {
  return static_cast<std::uint64_t>(
      std::ranges::count(store.findings, FindingKind::suspect, &Finding::kind));
}

// With no role, it is about a name or a manifest, and has a cause of its own to give.
bool only_lacks_digest(const Finding& finding) {
  return finding.kind == FindingKind::no_digest && !finding.has_own_cure &&
         !finding.lookup_failed && !finding.role.empty() && finding.actions.empty();
}

int urgency_of(const StoreReport& store) {
  return by_verdict(store.verdict(), 0, count_suspects(store) > 0 ? 1 : 2, 3);
}

bool is_skipped_store(const Finding& finding) {
  return finding.kind == FindingKind::not_checked && finding.role == "store";
}

std::string_view name_of(Event::Kind kind) {
  constexpr std::array<std::string_view, 10> kNames{
      "ready",       "verified",  "damaged", "unverified", "repaired",
      "quarantined", "protected", "refused", "notice",     "warning"};
  return kNames.at(static_cast<std::size_t>(kind));
}

}  // namespace blobcheck::report
