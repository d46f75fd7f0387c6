#include "operations/seal.h"

#include <algorithm>
#include <deque>

#include "base/units.h"
#include "operations/seal_judge.h"
#include "operations/seal_publishers.h"
#include "operations/store_job.h"
#include "platform/directory.h"
#include "platform/error.h"
#include "platform/paths.h"
#include "repair/protection/record_files.h"
#include "stores/files/sealing.h"
#include "verify/content_check.h"
#include "verify/edited_header.h"
#include "verify/split_parts.h"
#include "verify/undigested.h"

namespace blobcheck::operations {
namespace {

using Role = state::FileRecord::Role;

class Sealer {
 public:
  Sealer(const Path& directory, const SealRequest& request, const engine::Context& given)
      : updates_(request.update),
        is_unattended_(request.is_unattended),
        only_(request.only),
        plan_(stores::files::plan_sealing(directory, updates_, given.stop,
                                          is_unattended_ || only_.empty())),
        engine_(directory, given),
        judge_(plan_.inventory, engine_.context(), request.force) {
    if (request.publishers.is_online) {
      publishers_.emplace(plan_.inventory, request.publishers, updates_, engine_, report_,
                          records_);
    }
  }

  SealReport run() && {
    const StorePath list(stores::files::kListName);
    record_by_list_mtime();
    if (!only_.empty()) {
      stores::files::narrow_to_files(plan_, only_);
    }
    report_ = {.list = plan_.inventory.path_to(list),
               .entries = plan_.left_out,
               .has_checked_them = updates_};
    report_.files_with_digests =
        std::erase_if(plan_.candidates, [&](const SealCandidate& candidate) {
          const bool may_renew = updates_ && (candidate.is_in_own_list || !is_unattended_);
          return candidate.listed_digest && !may_renew && !lacks_publisher(candidate);
        });
    if (!plan_.candidates.empty()) {
      repair::require_writable(plan_.inventory, list);
    }
    if (is_unattended_) {
      require_room();
    }
    for (std::optional<SealEntry>& entry : judge_candidates()) {
      if (entry) {
        report_.entries.push_back(std::move(*entry));
      } else {
        ++report_.files_with_digests;
      }
    }
    for (const Finding& part : verify::absent_split_parts(plan_.inventory, headers_)) {
      report_.entries.push_back({StorePath(part.path), SealEntry::Fate::refused, part.message});
    }
    if (is_unattended_) {
      keep_lines_of_absent_files();
    }
    report_.note = publishers_ ? publishers_->hosts_note() : "";
    std::ranges::stable_sort(report_.entries, {}, &SealEntry::path);
    const std::string after = stores::files::list_after(plan_.listed, report_.entries);
    if (after != plan_.listed.own_list || has_verified_a_file_ || report_.from_publishers > 0) {
      repair::replace_list(plan_.inventory, list, plan_.listed.own_list, after, context().stop,
                           records_);
    }
    return std::move(report_);
  }

 private:
  [[nodiscard]] const engine::Context& context() const { return engine_.context(); }

  // A watch tries again and again, and must not read the files each time.
  void require_room() const {
    if (platform::Directory::open(plan_.inventory.root).free_bytes() <
        plan_.listed.own_list.size() + 16 * kKiB) {
      throw platform::Error(platform::Operation::write, report_.list,
                            platform::usual_error(ErrorKind::no_space));
    }
  }

  void keep_lines_of_absent_files() {
    std::set<StorePath> listed;
    for (const SealEntry& entry : report_.entries) {
      if (entry.digest) {
        listed.insert(entry.path);
      }
    }
    std::set<StorePath> moved;
    for (const SealCandidate& one : plan_.candidates) {
      if (one.plain && one.plain->moved_to && listed.contains(*one.plain->moved_to)) {
        moved.insert(one.file.path);
      }
    }
    std::erase_if(report_.entries, [&](const SealEntry& entry) {
      return entry.fate == SealEntry::Fate::dropped && !moved.contains(entry.path);
    });
  }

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
        screening.fault = judge_.fault_of(plan_.candidates[indexes[i]], *screening.seen);
      }
    };
    return engine_.inspect(targets, {finish});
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
        candidates.size(), [&](std::size_t i) { screenings[i] = judge_.screen(candidates[i]); },
        Threads::kShortTasks);
    std::vector<std::optional<SealEntry>> entries(candidates.size());
    std::vector<std::size_t> indexes;
    std::vector<engine::Target> targets;
    for (std::size_t i = 0; i < candidates.size(); ++i) {
      const SealCandidate& candidate = candidates[i];
      if (!candidate.listed_digest && candidate.earlier_records.empty() &&
          !screenings[i].fault.empty() && (!publishers_ || screenings[i].is_forbidden)) {
        entries[i] = {candidate.file.path, SealEntry::Fate::refused, screenings[i].fault};
        continue;
      }
      indexes.push_back(i);
      engine::Target& target = targets.emplace_back(engine::target_to_learn(candidate.file.path));
      target.digest = candidate.listed_digest.value_or(target.digest);
      if (lacks_publisher(candidate)) {
        publishers_->announce(candidate);
      }
    }
    const std::vector<engine::Outcome> outcomes =
        hash_and_check(std::move(targets), indexes, screenings);
    context().threads().for_each(
        indexes.size(),
        [&](std::size_t i) {
          if (!outcomes[i].is_intact()) {
            entries[indexes[i]] =
                judge_.entry_for(candidates[indexes[i]], screenings[indexes[i]], outcomes[i]);
          }
        },
        Threads::kShortTasks);
    for (std::size_t i = 0; i < indexes.size(); ++i) {
      settle(candidates[indexes[i]], screenings[indexes[i]], outcomes[i], entries[indexes[i]]);
    }
    return entries;
  }

  void settle(const SealCandidate& candidate, const Screening& screening,
              const engine::Outcome& outcome, std::optional<SealEntry>& entry) {
    if (lacks_publisher(candidate) && publishers_->ask(candidate, screening, outcome, entry)) {
      return;
    }
    // It gets no record, which would say that it had the digest at this mtime.
    if (has_edited_header(candidate, outcome)) {
      entry.reset();
      return;
    }
    if (is_unattended_ && entry && entry->suspect_zeros > 0) {
      entry = {candidate.file.path, SealEntry::Fate::refused,
               fmt::format("it ends in {} of zeros, so its download may have been interrupted. If "
                           "you know that it is intact, run `blobcheck seal --update` on it",
                           format_size(entry->suspect_zeros))};
    }
    record(candidate, entry, outcome);
    if (screening.seen && screening.seen->structure.split_count > 1) {
      headers_.emplace(candidate.file.path, *screening.seen);
    }
    // Its digest shows only that it is as it was, and it may have been sealed unchecked.
    if (outcome.is_intact() && candidate.plain->is_sealed && !screening.fault.empty()) {
      report_.warnings.push_back(fmt::format("{} has not changed since it was sealed, but {}",
                                             candidate.file.path, screening.fault));
    }
  }

  [[nodiscard]] bool lacks_publisher(const SealCandidate& candidate) const {
    return publishers_ && PublisherSealer::lacks_publisher(candidate);
  }

  const bool updates_;
  const bool is_unattended_;
  const std::set<std::string> only_;
  stores::files::SealPlan plan_;
  engine::Engine engine_;
  SealJudge judge_;
  SealReport report_;
  state::FileRecords records_;                 // What this run has learned.
  verify::Examinations headers_;               // Of the parts of split models.
  std::optional<PublisherSealer> publishers_;  // With --online.
  bool has_verified_a_file_ = false;
};

}  // namespace

SealReport seal_here(const SealRequest& request, const engine::Context& context,
                     const std::optional<Path>& state_directory) {
  const Path directory = platform::absolute_path(request.directory);
  std::optional<state::StoreState> state;
  engine::Context with_state = context;
  if (state_directory) {
    with_state.state = &state.emplace(*state_directory, directory);
  }
  return Sealer(directory, request, with_state).run();
}

SealReport seal(const Runtime& runtime, const SealRequest& request, const Call& call) {
  Supervisor supervisor(runtime, call);
  const auto state = std::make_shared<CallState>(runtime, supervisor,
                                                 Request{.reading = request.reading}, StoreWork());
  const auto work = [state, request]() -> SealReport {
    try {
      const Runtime::Parts& parts = state->parts;
      return seal_here(
          request,
          {state->settings, state->stop, *parts.pool, *parts.disk, state->rate, *state->meter},
          parts.state_directory);
    } catch (const Failure& failure) {
      return {.error = failure.message()};
    } catch (const Stopped&) {
      return {.error = kStoreNotListed};
    }
  };
  return supervisor.run(work).value_or(SealReport{.error = kStoreHangs});
}

}  // namespace blobcheck::operations
