#include "report/merge.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <map>
#include <set>
#include <tuple>

#include "model/text.h"
#include "report/phrases.h"

namespace blobcheck::report {
namespace {

// Reports with equal keys are parts of one whole.
struct Whole {
  std::string host;
  std::string path;
  std::vector<std::string> only_models;
  std::uint64_t shards = 1;

  bool operator<(const Whole& other) const {
    return std::tie(host, path, only_models, shards) <
           std::tie(other.host, other.path, other.only_models, other.shards);
  }
};

struct Part {
  std::int64_t started = 0;
  StoreReport store;
};

using Parts = std::map<std::uint64_t, Part>;

// Start times are in seconds. Where they cannot tell which is later, the worse one counts.
bool supersedes(const Part& part, const Part& other) {
  const auto rank = [](const Part& which) {
    return std::tuple(which.started, which.store.has_open(Severity::damage),
                      which.store.has_open(Severity::unverified));
  };
  return rank(part) > rank(other);
}

template <typename Element>
void append_new(std::vector<Element>& to, const std::vector<Element>& from) {
  for (const Element& element : from) {
    if (std::find(to.begin(), to.end(), element) == to.end()) {
      to.push_back(element);
    }
  }
}

std::vector<ModelReport> joined_models(const Parts& parts) {
  std::map<std::string, ModelReport> by_name;
  for (const auto& [index, part] : parts) {
    for (const ModelReport& model : part.store.models) {
      ModelReport& whole = by_name.try_emplace(model.name, ModelReport{model.name}).first->second;
      whole.size = std::max(whole.size, model.size);
      whole.blobs = std::max(whole.blobs, model.blobs);
      whole.sound_blobs += model.sound_blobs;
    }
  }
  std::vector<ModelReport> models;
  models.reserve(by_name.size());
  for (auto& [name, model] : by_name) {
    models.push_back(std::move(model));
  }
  return models;
}

// Every shard tells of a dead manifest or a closed folder.
std::vector<Finding> joined_findings(Parts& parts) {
  std::vector<Finding> findings;
  std::map<std::tuple<FindingKind, std::string, std::string>, std::size_t> place_of;
  for (auto& [index, part] : parts) {
    for (Finding& finding : part.store.findings) {
      const auto [place, is_new] =
          place_of.try_emplace({finding.kind, finding.path, finding.message}, findings.size());
      if (is_new) {
        findings.push_back(std::move(finding));
      } else {
        append_new(findings[place->second].models, finding.models);
      }
    }
  }
  return findings;
}

// Still one course of action: a pull could swap a model that a repair has mended.
void settle_advice(std::vector<Advice>& advice) {
  const auto has_word = [](const Advice& step, std::string_view word) {
    return std::find(step.command.begin(), step.command.end(), word) != step.command.end();
  };
  const auto is_ours = [&](const Advice& step) { return has_word(step, "blobcheck"); };
  const auto is_repair = [&](const Advice& step) {
    return is_ours(step) && has_word(step, "repair");
  };
  if (std::any_of(advice.begin(), advice.end(), is_repair)) {
    std::erase_if(advice, std::not_fn(is_repair));
  }
  std::stable_partition(advice.begin(), advice.end(), [&](const Advice& step) {
    return is_ours(step) || step.command[0] == "rm";
  });
}

void note_missing_shards(StoreReport& store, const Parts& parts, std::uint64_t count) {
  constexpr std::size_t kMostNamed = 10;
  std::vector<std::string> missing;
  for (std::uint64_t index = 0; index < count && missing.size() < kMostNamed; ++index) {
    if (!parts.contains(index)) {
      missing.push_back(fmt::format("{}/{}", index, count));
    }
  }
  const std::uint64_t unnamed = count - parts.size() - missing.size();
  store.findings.push_back(
      {FindingKind::not_reached, ".",
       fmt::format(
           "there is no report for shard {}{}; shards that ran on several machines join only "
           "if they were given the same --host",
           join(missing, ", "), unnamed > 0 ? fmt::format(" and {} more", unnamed) : "")});
}

void note_models_that_slipped_through(StoreReport& store) {
  Finding finding{FindingKind::not_reached, ".",
                  "the store changed between shards, so none of them checked all of this"};
  for (const ModelReport& model : store.models) {
    if (model.status == ModelStatus::unverified) {
      finding.models.push_back(model.name);
    }
  }
  if (!finding.models.empty() && !store.has_open(Severity::unverified)) {
    store.findings.push_back(std::move(finding));
  }
}

StoreReport join_shards(const Whole& whole, Parts& parts) {
  StoreReport store{.host = whole.host, .path = whole.path, .models = joined_models(parts)};
  for (const auto& [index, part] : parts) {
    const StoreReport& shard = part.store;
    store.kind = store.kind.empty() ? shard.kind : store.kind;
    store.blobs += shard.blobs;
    store.bytes_read += shard.bytes_read;
    if (shard.bytes_fetched) {
      store.bytes_fetched = store.bytes_fetched.value_or(0) + *shard.bytes_fetched;
    }
    if (const auto since = shard.unchanged_since) {
      store.unchanged_since = std::min(*since, store.unchanged_since.value_or(*since));
    }
    append_new(store.advice, shard.advice);
    append_new(store.notes, shard.notes);
  }
  settle_advice(store.advice);
  store.findings = joined_findings(parts);
  store.grade_models();
  if (parts.size() < whole.shards) {
    note_missing_shards(store, parts, whole.shards);
  }
  note_models_that_slipped_through(store);
  sort_findings(store.findings);
  return store;
}

}  // namespace

Report merge(std::vector<Report> reports) {
  Report merged;
  std::map<Whole, Parts> wholes;
  std::vector<std::string> kernels;
  for (Report& report : reports) {
    // The oldest part says how fresh the whole is.
    merged.started =
        &report == reports.data() ? report.started : std::min(merged.started, report.started);
    merged.seconds = std::max(merged.seconds, report.seconds);
    append_new(kernels, {report.kernel});
    append_new(merged.only_models, report.only_models);
    append_new(merged.warnings, report.warnings);
    append_new(merged.errors, report.errors);
    sort_unique(report.only_models);
    const Shard shard = report.shard.value_or(Shard());
    for (StoreReport& store : report.stores) {
      Parts& parts = wholes[{store.host, store.path, report.only_models, shard.count}];
      Part part{report.started, std::move(store)};
      if (const auto known = parts.find(shard.index);
          known == parts.end() || supersedes(part, known->second)) {
        parts[shard.index] = std::move(part);
      }
    }
  }
  merged.kernel = join(kernels, ",");
  for (auto& [whole, parts] : wholes) {
    StoreReport& store = merged.stores.emplace_back(whole.shards == 1 ? std::move(parts.at(0).store)
                                                                      : join_shards(whole, parts));
    if (whole.only_models.size() != merged.only_models.size()) {
      store.notes.push_back(whole.only_models.empty()
                                ? "All of this store was checked."
                                : "Of this store, only " + some_of(whole.only_models, 10) +
                                      " was checked.");
    }
  }
  return merged;
}

}  // namespace blobcheck::report
