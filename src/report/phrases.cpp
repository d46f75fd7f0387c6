#include "report/phrases.h"
#include "domain/messages/healing.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "base/units.h"
#include "domain/messages/wording.h"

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
  const auto repaired = static_cast<std::uint64_t>(
      std::count_if(store.findings.begin(), store.findings.end(),
                    [](const Finding& finding) { return finding.repaired; }));
  const std::string prefix = repaired == 0 ? "" : counted(repaired, "blob") + " repaired; ";
  if (store.models.empty() && store.blobs.total() == 0) {
    return prefix + "there is no blob to check";
  }
  if (store.blobs.total() == 0 && models_that_are(store, ModelStatus::ok) == 0) {
    return "no damage seen, but nothing here was verified";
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

std::string incomplete_headline(const StoreReport& store) {
  const auto lacks_digest = [](const Finding& finding) {
    return !finding.is_open(Severity::unverified) ||
           (finding.kind == FindingKind::no_digest && finding.role == "model");
  };
  if (store.blobs.unverified > 0 && std::ranges::all_of(store.findings, lacks_digest)) {
    return fmt::format("no damage seen, but {} no digest",
                       counted(store.blobs.unverified, "model file") +
                           (store.blobs.unverified == 1 ? " has" : " have"));
  }
  return store.blobs.verified + store.blobs.unchanged == 0
             ? "nothing was checked"
             : "no damage seen, but not everything was checked";
}

std::string verdict_headline(const StoreReport& store) {
  if (store.verdict() == Verdict::damaged) {
    return damage_headline(store);
  }
  return store.verdict() == Verdict::clean ? clean_headline(store) : incomplete_headline(store);
}

}  // namespace

std::string headline(const StoreReport& store) {
  const auto unloadable = static_cast<std::uint64_t>(
      std::ranges::count(store.findings, FindingKind::unloadable, &Finding::kind));
  return verdict_headline(store) +
         (unloadable == 0
              ? ""
              : fmt::format("; {} cannot load, though {} right", counted(unloadable, "model file"),
                            unloadable == 1 ? "its digest is" : "their digests are"));
}

std::string damaged_tensors(const Finding& finding) {
  return finding.tensors.empty()
             ? ""
             : (finding.modified ? "changed tensors: " : "hurt tensors: ") +
                   join(finding.tensors, ", ") +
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
  if (store.blobs.unverified > 0) {
    parts.push_back(fmt::format("{} not checked", store.blobs.unverified));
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

std::vector<std::string> sentences_of(const std::vector<Message>& messages) {
  std::vector<std::string> sentences;
  sentences.reserve(messages.size());
  for (const Message& message : messages) {
    sentences.push_back(words_for(message));
  }
  return sentences;
}

std::vector<Message> verbatim(const std::vector<std::string>& sentences) {
  std::vector<Message> messages;
  messages.reserve(sentences.size());
  for (const std::string& sentence : sentences) {
    messages.emplace_back(Verbatim{sentence});
  }
  return messages;
}

bool names_unchecked_store(const Finding& finding) {
  return finding.kind == FindingKind::not_checked && finding.role == "store";
}

bool was_patched(const Finding& finding) {
  return std::ranges::any_of(finding.actions, [](const Action& action) {
    return action.detail.as<about_healing::InPlace>() != nullptr;
  });
}

}  // namespace blobcheck::report
