#include "verify/structure.h"

#include <algorithm>

#include "verify/diagnosis.h"
#include "verify/split_parts.h"
#include "verify/undigested.h"

namespace blobcheck::verify {
namespace {

// Every shard reports the files that have no digest, and one counts them.
bool is_counting_shard(const Scope& scope) {
  return !scope.shard || scope.shard->index == 0;
}

bool may_not_load(const Blob& blob, const std::optional<engine::Outcome>& outcome) {
  return blob.format && outcome && outcome->is_intact() && !outcome->passed_content_test;
}

// Runs of zeros that checkpoints vouch for are the model's own.
Ranges known_damage(const Evidence& evidence, std::uint64_t size) {
  const Ranges bad = joined(evidence.bad_segments);
  if (bad.empty() || evidence.zeros.runs.empty()) {
    return bad.empty() ? evidence.zeros.runs : bad;
  }
  return without(evidence.zeros.runs, without({{0, size}}, bad));
}

std::optional<Question> question_for_blob(const Inventory& inventory, const Blob& blob,
                                          const std::optional<engine::Outcome>& outcome,
                                          const Scope& scope, const engine::Settings& settings) {
  if (may_not_load(blob, outcome)) {
    if (settings.quick && !scope.must_load && outcome->info.size() > settings.largest_small_blob) {
      return std::nullopt;
    }
    return Question{inventory.path_to(blob.path), *blob.format};
  }
  if (!blob.format || !outcome || !only_differs_from_its_name(*outcome)) {
    return std::nullopt;
  }
  const auto declared = Inventory::declared_size(blob);
  return Question{
      .path = inventory.path_to(blob.path),
      .format = *blob.format,
      .damage = known_damage(*outcome->evidence, outcome->info.size()),
      .may_be_cut = !declared || static_cast<std::uint64_t>(*declared) > outcome->info.size(),
      .distrusts_cache = true,
      .evidence =
          blob.plain && !outcome->evidence->zeros.runs.empty() ? outcome->evidence.get() : nullptr};
}

// A new LoRA's zero tensors are no sign of a lost write.
void leave_out_own_zeros(Finding& finding, const Inventory& inventory, const Blob& blob,
                         engine::Outcome outcome, const Ranges& own_zeros) {
  Evidence evidence = *outcome.evidence;
  evidence.zeros.runs = without(evidence.zeros.runs, own_zeros);
  outcome.evidence = std::make_shared<const Evidence>(std::move(evidence));
  finding = diagnose(inventory, blob, outcome).value();
}

void describe_with_header(Finding& finding, const formats::Structure& structure) {
  using Shape = formats::Structure::Shape;
  finding.tensors = structure.damaged_tensors;
  if (finding.declared_size) {
    return;
  }
  if (structure.declared_size) {
    finding.declared_size = static_cast<std::int64_t>(*structure.declared_size);
  }
  // Zeros over a header or an end record make a file of the correct length look cut short.
  const bool has_wrong_length =
      (structure.shape == Shape::truncated || structure.shape == Shape::oversized) &&
      (structure.declared_size ||
       (structure.is_unloadable && finding.kind == FindingKind::digest_mismatch));
  if (has_wrong_length) {
    finding.kind =
        structure.shape == Shape::truncated ? FindingKind::truncated : FindingKind::oversized;
    if (finding.modified) {
      finding.actions.push_back({Action::Kind::remark, structure.fault});
    } else {
      finding.message = structure.fault;
    }
    finding.ranges.clear();
    finding.ranges_omitted = 0;
  } else if (structure.is_unloadable && finding.kind == FindingKind::digest_mismatch) {
    finding.actions.push_back({Action::Kind::remark, structure.fault});
  }
}

class StructureReporter {
 public:
  StructureReporter(StoreReport& report, const Inventory& inventory,
                    const Examinations& examinations, const Scope& scope)
      : report_(report), inventory_(inventory), examinations_(examinations), scope_(scope) {}

  void add_all(const Outcomes& outcomes) {
    std::unordered_map<std::string_view, std::pair<std::size_t, const Examination*>> headers;
    for (std::size_t i = 0; i < outcomes.size(); ++i) {
      const Blob& blob = inventory_.blobs[i];
      if (may_not_load(blob, outcomes[i])) {
        add_if_unloadable(blob, *outcomes[i]);
      } else if (const Examination* const seen =
                     blob.format && outcomes[i] ? examination_of(blob.path) : nullptr;
                 seen != nullptr && !seen->failure && seen->info.is_unchanged(outcomes[i]->info)) {
        headers.emplace(blob.path.text(), std::pair(i, seen));
      }
    }
    for (Finding& finding : report_.findings) {
      if (const auto header = finding.has_wrong_digest ? headers.find(finding.path) : headers.end();
          header != headers.end()) {
        const auto [blob, seen] = header->second;
        if (finding.kind == FindingKind::zero_ranges && !seen->own_zeros.empty()) {
          leave_out_own_zeros(finding, inventory_, inventory_.blobs[blob], *outcomes[blob],
                              seen->own_zeros);
        }
        describe_with_header(finding, seen->structure);
        has_changed_ = true;
      }
    }
    report_.findings.reserve(report_.findings.size() + inventory_.undigested.size());
    std::ranges::for_each(inventory_.undigested,
                          [&](const UndigestedFile& file) { add_undigested(file); });
    if (!scope_.ignores_absent) {
      for (Finding& finding : absent_split_parts(inventory_, examinations_)) {
        report_.blobs.damaged += is_counting_shard(scope_) ? 1U : 0U;
        add(std::move(finding));
      }
    }
    if (vouched_for_ > 0) {
      report_.notes.push_back(fmt::format(
          "{} verified by a hash in the file's own header or name. A header's hash covers the "
          "weights, and not the header itself.",
          counted(vouched_for_, "file") + (vouched_for_ == 1 ? " was" : " were")));
    }
    if (has_changed_) {
      sort_findings(report_.findings);
      report_.grade_models();
    }
  }

 private:
  [[nodiscard]] const Examination* examination_of(const StorePath& path) const {
    const auto seen = examinations_.find(path);
    return seen == examinations_.end() ? nullptr : &seen->second;
  }

  void count(const Finding& finding) {
    report_.blobs.damaged += finding.severity() == Severity::damage ? 1U : 0U;
    report_.blobs.unverified += finding.severity() == Severity::unverified ? 1U : 0U;
  }

  void add(Finding finding) {
    report_.findings.push_back(std::move(finding));
    has_changed_ = true;
  }

  void add_if_unloadable(const Blob& blob, const engine::Outcome& outcome) {
    const Examination* const seen = examination_of(blob.path);
    if (seen == nullptr || seen->failure || !seen->info.is_unchanged(outcome.info)) {
      if (scope_.must_load) {
        add_unread_header(blob, seen);
      }
      return;
    }
    if (!seen->structure.is_unloadable) {
      return;
    }
    Finding finding = inventory_.finding_for(
        blob, FindingKind::unloadable,
        seen->structure.fault + ". It matches its digest, so downloading it again will not help");
    if (seen->structure.shape == formats::Structure::Shape::oversized &&
        !seen->structure.cure.empty()) {
      finding.actions.push_back({Action::Kind::remark, seen->structure.cure});
    }
    finding.size = outcome.info.size();
    finding.counts_as_damage = scope_.must_load;
    if (scope_.must_load) {
      const bool is_verified = outcome.status == engine::Outcome::Status::verified;
      --(is_verified ? report_.blobs.verified : report_.blobs.unchanged);
      report_.sealed -= is_verified && blob.plain && blob.plain->is_sealed ? 1U : 0U;
      count(finding);
    }
    add(std::move(finding));
  }

  // It has no digest, so that nothing takes the blob for one to be repaired.
  void add_unread_header(const Blob& blob, const Examination* seen) {
    const Examination changed{.failure =
                                  engine::Outcome{.status = engine::Outcome::Status::absent}};
    const bool has_failed = seen == nullptr || seen->failure;
    Finding finding = judge_undigested(inventory_, {blob.path, blob.format, blob.uses},
                                       has_failed ? seen : &changed);
    finding.message = "it matches its digest, but its header was not checked: " + finding.message;
    add(std::move(finding));
  }

  void add_undigested(const UndigestedFile& file) {
    const Examination* const seen = examination_of(file.path);
    Finding finding = judge_undigested(inventory_, file, seen);
    const bool is_verified = is_vouched_for(finding, seen);
    if (is_verified && !is_counting_shard(scope_)) {
      return;
    }
    if (is_verified) {
      ++report_.blobs.verified;
      ++vouched_for_;
      has_changed_ = true;
    } else if (is_counting_shard(scope_)) {
      count(finding);
    }
    for (const std::string& name : finding.models) {
      const auto model = std::ranges::lower_bound(report_.models, name, {}, &ModelReport::name);
      if (model != report_.models.end() && model->name == name) {
        ++model->blobs;
        model->intact_blobs += is_verified ? 1 : 0;
        model->size += finding.size.value_or(0);
      }
    }
    if (auto notice = weak_mismatch_of(finding, seen)) {
      add(std::move(*notice));
    }
    if (!is_verified) {
      add(std::move(finding));
    }
  }

  StoreReport& report_;
  const Inventory& inventory_;
  const Examinations& examinations_;
  const Scope& scope_;
  std::uint64_t vouched_for_ = 0;
  bool has_changed_ = false;
};

}  // namespace

Examinations examine_model_files(const Inventory& inventory, const Outcomes& outcomes,
                                 const Scope& scope, engine::Engine& engine) {
  const engine::Context& context = engine.context();
  Examinations examinations;
  std::vector<std::pair<Question, Examination*>> questions;
  for (const UndigestedFile& file : inventory.undigested) {
    if (file.format) {
      questions.emplace_back(question_about(inventory, file), &examinations[file.path]);
    }
  }
  // The bytes of a blob were counted when it was hashed.
  const std::size_t counted = questions.size();
  for (std::size_t i = 0; i < outcomes.size(); ++i) {
    const Blob& blob = inventory.blobs[i];
    if (auto question = question_for_blob(inventory, blob, outcomes[i], scope, context.settings);
        question && !examinations.contains(blob.path)) {
      questions.emplace_back(std::move(*question), &examinations[blob.path]);
    }
  }
  context.threads().for_each(
      questions.size(),
      [&](std::size_t i) {
        const auto& [question, answer] = questions[i];
        *answer = examine(question, context);
        engine.count_read(i < counted ? answer->bytes_read : 0);
      },
      Threads::kShortTasks);
  return examinations;
}

void add_structure(StoreReport& report, const Inventory& inventory, const Outcomes& outcomes,
                   const Examinations& examinations, const Scope& scope) {
  StructureReporter(report, inventory, examinations, scope).add_all(outcomes);
  if (is_counting_shard(scope)) {
    report.blobs.unverified += static_cast<std::uint64_t>(
        std::ranges::count(inventory.findings, FindingKind::no_digest, &Finding::kind));
  }
}

}  // namespace blobcheck::verify
