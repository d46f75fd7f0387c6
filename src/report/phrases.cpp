#include "report/phrases.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/text.h"
#include "base/units.h"

namespace blobcheck::report {
namespace {

std::size_t models_that_are(const StoreReport& store, ModelStatus status) {
  return static_cast<std::size_t>(
      std::count_if(store.models.begin(), store.models.end(),
                    [&](const ModelReport& model) { return model.status == status; }));
}

const char* is_or_are(std::uint64_t count) {
  return count == 1 ? "is" : "are";
}

std::string damage_headline(const StoreReport& store) {
  if (const std::size_t hurt = models_that_are(store, ModelStatus::damaged); hurt > 0) {
    return fmt::format("{} of {} {} damaged", hurt, counted(store.models.size(), "model"),
                       is_or_are(hurt));
  }
  if (store.blobs.damaged == 0) {
    return "the store's own records are damaged";
  }
  return fmt::format("{} {} damaged", counted(store.blobs.damaged, "blob"),
                     is_or_are(store.blobs.damaged));
}

std::string clean_headline(const StoreReport& store) {
  const auto mended = static_cast<std::uint64_t>(
      std::count_if(store.findings.begin(), store.findings.end(),
                    [](const Finding& finding) { return finding.repaired; }));
  const std::string prefix = mended == 0 ? "" : counted(mended, "blob") + " repaired; ";
  if (store.models.empty() && store.blobs.total() == 0) {
    return prefix + "there is no blob to check";
  }
  if (store.models.empty() || models_that_are(store, ModelStatus::ok) < store.models.size()) {
    return prefix + "no damage among " + counted(store.blobs.total(), "blob");
  }
  return prefix + "no damage in " + counted(store.models.size(), "model");
}

// "a.bin at <commit>" for each revision becomes "a.bin at 32d332d", or "a.bin in 3 revisions".
std::vector<std::string> short_file_names(const std::vector<std::string>& files) {
  constexpr std::size_t kShortCommit = 7;
  std::map<std::string, std::vector<std::string>> revisions_of;
  for (const std::string& file : files) {
    const std::size_t at = std::min(file.rfind(" at "), file.size());
    revisions_of[file.substr(0, at)].push_back(file.substr(at, 4 + kShortCommit));
  }
  std::vector<std::string> names;
  names.reserve(revisions_of.size());
  for (const auto& [name, revisions] : revisions_of) {
    names.push_back(name + (revisions.size() == 1
                                ? revisions.front()
                                : " in " + counted(revisions.size(), "revision")));
  }
  return names;
}

}  // namespace

std::string headline(const StoreReport& store) {
  if (store.verdict() == Verdict::damaged) {
    return damage_headline(store);
  }
  if (store.verdict() == Verdict::clean) {
    return clean_headline(store);
  }
  return store.blobs.verified + store.blobs.unchanged == 0
             ? "nothing was checked"
             : "no damage seen, but not everything was checked";
}

std::string blob_summary(const StoreReport& store) {
  std::vector<std::string> parts{fmt::format("{} verified now", store.blobs.verified)};
  if (store.blobs.unchanged > 0) {
    parts.push_back(fmt::format(
        "{} unchanged since {}", store.blobs.unchanged,
        store.unchanged_since ? format_time(*store.unchanged_since) : "an earlier check"));
  }
  if (store.blobs.damaged > 0) {
    parts.push_back(fmt::format("{} damaged", store.blobs.damaged));
  }
  if (store.blobs.unverified > 0) {
    parts.push_back(fmt::format("{} not checked", store.blobs.unverified));
  }
  return join(parts, ", ");
}

std::string some_of(const std::vector<std::string>& names, std::size_t most) {
  if (names.size() <= most) {
    return join(names, ", ");
  }
  const std::vector first(names.begin(), names.begin() + static_cast<std::ptrdiff_t>(most));
  return fmt::format("{} and {} more", join(first, ", "), names.size() - most);
}

std::string part_name(const Finding& finding) {
  if (finding.kind == FindingKind::manifest_invalid || finding.kind == FindingKind::manifest_size) {
    return "manifest";
  }
  if (!finding.files.empty()) {
    return some_of(short_file_names(finding.files), 3);
  }
  return finding.role == "model" ? "model weights" : finding.role;
}

std::string scope_of(const Report& report) {
  std::vector<std::string> parts;
  if (report.shard) {
    parts.push_back(fmt::format("shard {}/{}", report.shard->index, report.shard->count));
  }
  if (!report.only_models.empty()) {
    parts.push_back("only " + some_of(report.only_models, 5));
  }
  return join(parts, "; ");
}

}  // namespace blobcheck::report
