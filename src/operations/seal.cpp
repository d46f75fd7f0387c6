#include "operations/seal.h"

#include <algorithm>

#include <deque>
#include "base/shell.h"
#include "operations/store_job.h"
#include "origin/identifier.h"
#include "platform/paths.h"
#include "platform/safe_path_walk.h"
#include "repair/protection/record_files.h"
#include "stores/files/sealing.h"
#include "verify/content_check.h"
#include "verify/diagnosis.h"
#include "verify/edited_header.h"
#include "verify/split_parts.h"
#include "verify/undigested.h"

namespace blobcheck::operations {
namespace {

using stores::files::SealCandidate;
using Role = state::FileRecord::Role;

// A download that sets a file's size first leaves at least this when it stops early.
constexpr std::uint64_t kSuspectZeros = 64 * kKiB;

class Sealer {
 public:
  Sealer(const Path& directory, const SealRequest& request, CallState& call)
      : updates_(request.update),
        is_forced_(request.force),
        only_(request.only),
        plan_(stores::files::plan_sealing(directory, updates_, call.stop, only_.empty())),
        state_(call.parts.state_directory
                   ? std::make_unique<state::StoreState>(*call.parts.state_directory, directory)
                   : nullptr),
        engine_(directory, {call.settings, call.stop, *call.parts.pool, *call.parts.disk, call.rate,
                            *call.meter, state_.get()}) {
    if (request.publishers.is_online) {
      identifier_.emplace(plan_.inventory, request.publishers, engine_);
    }
  }

  SealReport run() && {
    const StorePath list(stores::files::kListName);
    record_by_list_mtime();
    if (!only_.empty()) {
      stores::files::narrow_to_files(plan_, only_);
    }
    SealReport report{.list = plan_.inventory.path_to(list),
                      .entries = plan_.left_out,
                      .has_checked_them = updates_};
    report.files_with_digests =
        std::erase_if(plan_.candidates, [&](const SealCandidate& candidate) {
          return candidate.listed_digest && !updates_ && !lacks_publisher(candidate);
        });
    if (!plan_.candidates.empty()) {
      repair::require_writable(plan_.inventory, list);
    }
    for (std::optional<SealEntry>& entry : judge_candidates()) {
      if (entry) {
        report.entries.push_back(std::move(*entry));
      } else {
        ++report.files_with_digests;
      }
    }
    for (const Finding& part : verify::absent_split_parts(plan_.inventory, headers_)) {
      report.entries.push_back({StorePath(part.path), SealEntry::Fate::refused, part.message});
    }
    std::ranges::move(more_entries_, std::back_inserter(report.entries));
    report.warnings = warnings_;
    report.from_publishers = from_publishers_;
    report.note = identifier_ ? identifier_->hosts_note() : "";
    std::ranges::stable_sort(report.entries, {}, &SealEntry::path);
    const std::string after = stores::files::list_after(plan_.listed, report.entries);
    if (after != plan_.listed.own_list || has_verified_a_file_) {
      repair::replace_list(plan_.inventory, list, plan_.listed.own_list, after, context().stop,
                           records_);
    }
    return report;
  }

 private:
  // What is known of a file before it is hashed.
  struct Screening {
    std::string fault;
    std::optional<verify::Examination> seen;
    bool is_forbidden = false;  // Root may not show its digest.
  };

  [[nodiscard]] const engine::Context& context() const { return engine_.context(); }

  // A file with no record is judged by its list's mtime, which is about to change.
  void record_by_list_mtime() {
    for (const SealCandidate& candidate : plan_.candidates) {
      const StorePath& path = candidate.file.path;
      if (candidate.is_in_own_list && candidate.plain->recorded.empty() &&
          !candidate.plain->may_have_lost_record) {
        FileIdentity file = platform::info_if_known(plan_.inventory.path_to(path))
                                .value_or(platform::FileInfo())
                                .identity;
        file.mtime_ns = std::min(file.mtime_ns, candidate.plain->list_mtime_ns);
        repair::set_record(records_, path, Role::plain_file, *candidate.listed_digest, file);
      }
    }
  }

  void record(const SealCandidate& candidate, const std::optional<SealEntry>& entry,
              const engine::Outcome& outcome) {
    const StorePath& path = candidate.file.path;
    if (!entry) {
      has_verified_a_file_ = true;
      repair::set_record(records_, path,
                         candidate.plain->is_sealed ? Role::sealed_file : Role::plain_file,
                         *candidate.listed_digest, outcome.info.identity);
    } else if (entry->digest) {
      repair::set_record(records_, path, Role::sealed_file, *entry->digest, outcome.info.identity);
    }
  }

  // Empty if nothing keeps it from being sealed.
  [[nodiscard]] std::string fault_of(const SealCandidate& candidate,
                                     const verify::Examination& seen) const {
    const Finding finding = verify::judge_undigested(plan_.inventory, candidate.file, &seen);
    if (finding.kind != FindingKind::suspect) {
      return finding.kind == FindingKind::no_digest ? "" : finding.message;
    }
    if (is_forced_) {
      return "";
    }
    return fmt::format("{}{}. If you know that it is intact, add --force", finding.message,
                       finding.tensors.empty() ? "" : ", in " + some_of(finding.tensors, 3));
  }

  // The content check gets the bytes that are hashed, so that they are read only once.
  std::vector<engine::Outcome> hash_and_check(std::vector<engine::Target> targets,
                                              const std::vector<std::size_t>& indexes,
                                              std::vector<Screening>& screenings) {
    std::deque<verify::ContentCheck> checks;
    for (std::size_t i = 0; i < targets.size(); ++i) {
      const UndigestedFile& file = plan_.candidates[indexes[i]].file;
      const Screening& screening = screenings[indexes[i]];
      if (screening.seen && screening.fault.empty() &&
          verify::calls_for_content_check(file, *screening.seen)) {
        targets[i].observer = &checks.emplace_back(verify::question_about(plan_.inventory, file),
                                                   *screening.seen, context(), false);
      }
    }
    const auto finish = [&](std::size_t i, const engine::Outcome& outcome) {
      if (auto* const check = static_cast<verify::ContentCheck*>(targets[i].observer)) {
        Screening& screening = screenings[indexes[i]];
        screening.seen->content = check->finish(outcome);
        screening.fault = fault_of(plan_.candidates[indexes[i]], *screening.seen);
      }
    };
    return engine_.inspect(targets, {finish});
  }

  [[nodiscard]] Screening screen(const SealCandidate& candidate) const {
    if (const auto info = platform::info_if_known(plan_.inventory.path_to(candidate.file.path))) {
      repair::wait_for_later_mtime(info->identity.mtime_ns, context().stop);
    }
    Screening screening;
    if (candidate.file.format) {
      screening.seen =
          verify::examine(verify::question_about(plan_.inventory, candidate.file), context());
      screening.fault = fault_of(candidate, *screening.seen);
    }
    try {
      // The list would show the digest to whoever made the symlink.
      if (const Path path = plan_.inventory.path_to(candidate.file.path);
          platform::link_target(path)) {
        (void)platform::open_guarded(path);
      }
    } catch (const platform::Error& error) {
      screening.is_forbidden = true;
      if (screening.fault.empty()) {
        screening.fault = error.message();
      }
    }
    return screening;
  }

  bool has_edited_header(const SealCandidate& candidate, engine::Outcome outcome) {
    const Blob file{
        .path = candidate.file.path, .format = candidate.file.format, .plain = candidate.plain};
    verify::compare_tensor_data(plan_.inventory.root, file, outcome, engine_);
    return outcome.has_edited_header();
  }

  // Nothing for a file that has the digest that is listed.
  std::vector<std::optional<SealEntry>> judge_candidates() {
    const std::vector<SealCandidate>& candidates = plan_.candidates;
    std::vector<Screening> screenings(candidates.size());
    context().threads().for_each(
        candidates.size(), [&](std::size_t i) { screenings[i] = screen(candidates[i]); },
        Threads::kShortTasks);
    std::vector<std::optional<SealEntry>> entries(candidates.size());
    std::vector<std::size_t> indexes;
    std::vector<engine::Target> targets;
    for (std::size_t i = 0; i < candidates.size(); ++i) {
      const SealCandidate& candidate = candidates[i];
      if (!candidate.listed_digest && candidate.earlier_records.empty() &&
          !screenings[i].fault.empty() && (!identifier_ || screenings[i].is_forbidden)) {
        entries[i] = {candidate.file.path, SealEntry::Fate::refused, screenings[i].fault};
        continue;
      }
      indexes.push_back(i);
      engine::Target& target = targets.emplace_back(engine::target_to_learn(candidate.file.path));
      target.digest = candidate.listed_digest.value_or(target.digest);
      if (lacks_publisher(candidate)) {
        identifier_->announce(candidate.file.path, candidate.file.uses, candidate.plain.get());
      }
    }
    const std::vector<engine::Outcome> outcomes =
        hash_and_check(std::move(targets), indexes, screenings);
    context().threads().for_each(
        indexes.size(),
        [&](std::size_t i) {
          if (!outcomes[i].is_intact()) {
            entries[indexes[i]] =
                entry_for(candidates[indexes[i]], screenings[indexes[i]], outcomes[i]);
          }
        },
        Threads::kShortTasks);
    for (std::size_t i = 0; i < indexes.size(); ++i) {
      const SealCandidate& candidate = candidates[indexes[i]];
      const Screening& screening = screenings[indexes[i]];
      std::optional<SealEntry>& entry = entries[indexes[i]];
      if (lacks_publisher(candidate) && ask_publisher(candidate, screening, outcomes[i], entry)) {
        continue;
      }
      // It gets no record, which would say that it had the digest at this mtime.
      if (has_edited_header(candidate, outcomes[i])) {
        entry.reset();
        continue;
      }
      record(candidate, entry, outcomes[i]);
      if (screening.seen && screening.seen->structure.split_count > 1) {
        headers_.emplace(candidate.file.path, *screening.seen);
      }
      // Its digest shows only that it is as it was, and it may have been sealed unchecked.
      if (outcomes[i].is_intact() && candidate.plain->is_sealed && !screening.fault.empty()) {
        warnings_.push_back(fmt::format("{} has not changed since it was sealed, but {}",
                                        candidate.file.path, screening.fault));
      }
    }
    return entries;
  }

  [[nodiscard]] bool lacks_publisher(const SealCandidate& candidate) const {
    return identifier_ && !candidate.file.is_unfinished &&
           (!candidate.listed_digest || (candidate.is_in_own_list && !candidate.plain->provenance));
  }

  // True if that has settled the file's entry and its record.
  bool ask_publisher(const SealCandidate& candidate, const Screening& screening,
                     const engine::Outcome& outcome, std::optional<SealEntry>& entry) {
    using Fate = SealEntry::Fate;
    using Result = origin::Identity::Result;
    const StorePath& path = candidate.file.path;
    if (candidate.listed_digest && !outcome.is_intact() &&
        !(entry && entry->fate == Fate::renewed && updates_)) {
      entry = updates_ ? entry : std::nullopt;
      return !updates_;
    }
    UndigestedFile file = candidate.file;
    file.format = file.format.value_or(ModelFormat::companion);
    const origin::LocalFile local{
        path, candidate.file.format,
        outcome.evidence ? outcome.evidence->actual : candidate.listed_digest,
        screening.seen ? *screening.seen
                       : verify::examine(verify::question_about(plan_.inventory, file), context())};
    if (!local.digest || screening.is_forbidden || !local.seen->info.is_unchanged(outcome.info)) {
      return false;
    }

    const origin::Identity identity = identifier_->identify(local);
    // A list that the user saved may be the publisher's own.
    const bool is_ours = !outcome.is_intact() || candidate.plain->is_sealed;
    if (identity.result == Result::failed && is_ours) {
      entry = {path, Fate::refused,
               identity.detail + (local.is_model() ? "" : ". Seal it without --online")};
      return true;
    }
    if (identity.result == Result::differs && is_ours) {
      warnings_.push_back(
          fmt::format("{} has only a digest of its own: {}", path, identity.detail));
    }
    const bool is_damaged = identity.result == Result::damaged && is_ours;
    if (!identity.has_published_bytes() && !is_damaged) {
      return false;
    }

    const Digest digest = is_damaged ? identity.file->digest : *local.digest;
    const std::string damage = "it is a damaged copy of " + origin::describe(identity.file->where);
    if (digest.algorithm != Algorithm::sha256) {
      entry = {path, Fate::refused,
               damage + "; run `blobcheck repair` with the same --online or --repo"};
      return true;
    }
    if (is_damaged) {
      more_entries_.push_back(
          {path, Fate::refused,
           fmt::format("{}. The publisher's digest was recorded; run {}", damage,
                       shell_line({"blobcheck", "repair", plan_.inventory.root.string()}))});
    } else if (!screening.fault.empty()) {
      warnings_.push_back(
          fmt::format("{} is as it was published, though {}", path, screening.fault));
    }
    if (digest != candidate.listed_digest) {
      entry = {.path = path,
               .fate = candidate.listed_digest ? Fate::renewed : Fate::sealed,
               .digest = digest,
               .earlier_digest = candidate.listed_digest,
               .size = outcome.info.size()};
    }
    FileIdentity recorded = outcome.info.identity;
    recorded.size = is_damaged ? identity.file->size : recorded.size;
    repair::set_record(records_, path, Role::plain_file, digest, recorded, identity.file->where);
    has_verified_a_file_ = true;
    ++from_publishers_;
    return true;
  }

  [[nodiscard]] bool is_behind_dangling_symlink(const StorePath& path) const {
    const Path directory = plan_.inventory.path_to(path.parent());
    return !path.parent().is_top() && !platform::is_directory(directory) &&
           (platform::link_target(directory) || is_behind_dangling_symlink(path.parent()));
  }

  [[nodiscard]] std::string why_not_renewed(bool is_blank) const {
    const std::string repair = shell_line({"blobcheck", "repair", plan_.inventory.root.string()});
    if (is_blank) {
      return fmt::format(
          "it is empty or all zeros, as after a power cut, so it keeps its digest. If you emptied "
          "it, delete its line from {}; otherwise run {}",
          stores::files::kListName, repair);
    }
    return fmt::format(
        "it is corrupt: its content has changed and its mtime has not, so it keeps its digest. If "
        "you changed it, `touch` it; otherwise run {}",
        repair);
  }

  [[nodiscard]] SealEntry entry_for(const SealCandidate& candidate, const Screening& screening,
                                    const engine::Outcome& outcome) const {
    using Fate = SealEntry::Fate;
    using Status = engine::Outcome::Status;
    const StorePath& path = candidate.file.path;
    // A dangling symlink may only wait for its drive.
    const bool is_gone = candidate.listed_digest && outcome.status == Status::absent &&
                         outcome.detail.empty() && !is_behind_dangling_symlink(path);
    if (outcome.status != Status::mismatch && !is_gone) {
      const Blob file{.path = path, .uses = candidate.file.uses};
      return {path, Fate::refused,
              verify::diagnose(plan_.inventory, file, outcome).value().message};
    }
    if (candidate.listed_digest && candidate.plain->source == PlainFile::Source::sidecar) {
      return {path, Fate::refused,
              fmt::format("it does not match the publisher's digest in {}; if you changed it, give "
                          "it another name",
                          candidate.plain->list)};
    }
    if (candidate.listed_digest && !candidate.is_in_own_list) {
      return {path, Fate::refused,
              "it has changed or is missing, but its digest is in another list than this "
              "SHA256SUMS; update that list"};
    }
    if (is_gone) {
      return {.path = path, .fate = Fate::dropped, .earlier_digest = candidate.listed_digest};
    }
    const std::uint64_t size = outcome.info.size();
    const std::uint64_t zeros =
        size < kSuspectZeros && !candidate.listed_digest
            ? 0
            : verify::trailing_zeros(plan_.inventory.path_to(path), context());
    if (candidate.listed_digest &&
        !candidate.plain->is_modified(outcome.info.identity, zeros == size)) {
      return {path, Fate::refused, why_not_renewed(zeros == size)};
    }
    if (candidate.listed_digest && candidate.plain->is_in_doubt(outcome.info.identity)) {
      return {path, Fate::refused,
              "its record is lost, so it may be edited or corrupt. If you changed it, "
              "`touch` it; otherwise run `blobcheck repair --revert`"};
    }
    if (const auto& earlier = candidate.earlier_records;
        !earlier.empty() && std::ranges::count(earlier, outcome.evidence->actual.value(),
                                               &state::FileRecord::digest) == 0) {
      return {path, Fate::refused, why_not_renewed(false), earlier.front().digest};
    }
    if (!screening.fault.empty()) {
      return {path, Fate::refused, screening.fault};
    }
    if (screening.seen && !screening.seen->info.is_unchanged(outcome.info)) {
      return {path, Fate::refused, engine::kChangedWhileRead};
    }
    const bool has_judged_zeros =
        screening.seen && screening.seen->content && screening.seen->content->has_tensors;
    return {.path = path,
            .fate = candidate.listed_digest ? Fate::renewed : Fate::sealed,
            .digest = outcome.evidence->actual.value(),
            .earlier_digest = candidate.listed_digest,
            .size = size,
            .suspect_zeros = zeros < kSuspectZeros || has_judged_zeros ? 0 : zeros};
  }

  const bool updates_;
  const bool is_forced_;
  const std::set<std::string> only_;
  stores::files::SealPlan plan_;
  std::unique_ptr<state::StoreState> state_;
  engine::Engine engine_;
  std::optional<origin::Identifier> identifier_;  // With --online.
  std::vector<SealEntry> more_entries_;
  std::uint64_t from_publishers_ = 0;
  state::FileRecords records_;    // What this run has learned.
  verify::Examinations headers_;  // Of the parts of split models.
  std::vector<std::string> warnings_;
  bool has_verified_a_file_ = false;
};

}  // namespace

SealReport seal(const Runtime& runtime, const SealRequest& request, const Call& call) {
  Supervisor supervisor(runtime, call);
  const auto state = std::make_shared<CallState>(runtime, supervisor,
                                                 Request{.reading = request.reading}, StoreWork());
  const auto work = [state, request]() -> SealReport {
    try {
      return Sealer(platform::absolute_path(request.directory), request, *state).run();
    } catch (const Failure& failure) {
      return {.error = failure.message()};
    } catch (const Stopped&) {
      return {.error = kStoreNotListed};
    }
  };
  return supervisor.run(work).value_or(SealReport{.error = kStoreHangs});
}

}  // namespace blobcheck::operations
