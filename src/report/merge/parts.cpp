#include "report/merge/parts.h"

#include <algorithm>
#include <iterator>

#include "base/text.h"
#include "domain/messages/wording.h"
#include "report/phrases.h"

namespace blobcheck::report {
namespace {

// Release 0.1 wrote the first three too, and they are all that it says of a store's scope.
constexpr std::string_view kWholeStoreNote = "All of this store was checked.";
constexpr std::string_view kSomeModelsNote = "Of this store, only ";
constexpr std::string_view kMissingShardWords = "there is no report for shard ";
constexpr std::string_view kUndatedNote =
    "This comes from a merged report that gives only its oldest time, so it may be newer than it "
    "seems. Once it is out of date, leave that report out.";

bool has_note(const StoreReport& store, std::string_view start) {
  return std::any_of(store.notes.begin(), store.notes.end(),
                     [&](const Message& note) { return words_for(note).starts_with(start); });
}

// Release 0.1 did not mark a merged report. No single run has any of these signs.
bool looks_merged(const Report& report) {
  const auto tells_of_missing_shard = [](const Finding& finding) {
    return words_for(finding.message).starts_with(kMissingShardWords);
  };
  return report.kernel.find(',') != std::string::npos ||
         std::any_of(report.stores.begin(), report.stores.end(), [&](const StoreReport& store) {
           return store.host != report.stores[0].host || has_note(store, kWholeStoreNote) ||
                  has_note(store, kSomeModelsNote) ||
                  std::any_of(store.findings.begin(), store.findings.end(), tells_of_missing_shard);
         });
}

std::vector<std::string> models_asked_for(const StoreReport& store, const Report& report) {
  if (!store.only_models.empty() || has_note(store, kWholeStoreNote)) {
    return store.only_models;
  }
  if (!has_note(store, kSomeModelsNote) || store.models.empty()) {
    return report.only_models;
  }
  std::vector<std::string> names;
  names.reserve(store.models.size());
  for (const ModelReport& model : store.models) {
    names.push_back(model.name);
  }
  return names;
}

}  // namespace

std::vector<StoreReport> parts_of(Report report) {
  const bool was_merged = looks_merged(report);
  std::vector<StoreReport> parts;
  for (StoreReport& store : report.stores) {
    if (!store.started) {
      store.started = report.started;
      store.undated = was_merged && store.verdict() != Verdict::clean;
      store.only_models = models_asked_for(store, report);
      store.shard = report.shard.value_or(Shard());
    }
    if (store.shards.empty()) {
      parts.push_back(std::move(store));
    } else {
      std::move(store.shards.begin(), store.shards.end(), std::back_inserter(parts));
    }
  }
  for (StoreReport& part : parts) {
    sort_unique(part.only_models);
    std::erase_if(part.notes, [](const Message& message) {
      const std::string note = words_for(message);
      return note == kWholeStoreNote || note.starts_with(kSomeModelsNote) || note == kUndatedNote;
    });
  }
  return parts;
}

void add_merge_notes(StoreReport& store, const std::vector<std::string>& all_models) {
  const auto add = [&](std::string_view note) {
    store.notes.emplace_back(Verbatim{std::string(note)});
  };
  if (store.only_models.empty() && !all_models.empty()) {
    add(kWholeStoreNote);
  } else if (store.only_models != all_models) {
    add(std::string(kSomeModelsNote) + some_of(store.only_models, 10) + " was checked.");
  }
  if (store.undated) {
    add(kUndatedNote);
  }
}

}  // namespace blobcheck::report
