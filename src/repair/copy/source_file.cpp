#include "repair/copy/source_file.h"

#include "hash/hasher.h"
#include "platform/safe_path_walk.h"
#include "verify/content_check.h"
#include "verify/diagnosis.h"
#include "verify/edited_header.h"
#include "verify/undigested.h"

namespace blobcheck::repair {
namespace {

[[noreturn]] void blame_source(const CopyJob& job, const FileToCopy& file, FindingKind kind,
                               std::string message) {
  throw SourceFault(job.source, {kind, file.from.text(), std::move(message)});
}

[[noreturn]] void blame_change(const CopyJob& job, const FileToCopy& file) {
  blame_source(job, file, FindingKind::unstable, "it changed while it was being copied");
}

[[noreturn]] void blame_outcome(const CopyJob& job, const FileToCopy& file,
                                const engine::Outcome& outcome) {
  if (outcome.status == engine::Outcome::Status::not_reached) {
    throw Stopped();
  }
  if (outcome.is_intact()) {
    blame_source(job, file, FindingKind::unstable, engine::kReadsDisagree);
  }
  auto finding = verify::diagnose(
      job.source, file.blob != nullptr ? *file.blob : Blob{.path = file.from}, outcome);
  if (!finding) {
    blame_change(job, file);
  }
  if (finding->is_users_change() && file.blob != nullptr && file.blob->plain &&
      file.blob->plain->is_sealed) {
    finding->message += ". If that is as you want it, run `blobcheck seal --update` first";
  }
  throw SourceFault(job.source, std::move(*finding));
}

// The progress bar is for the whole copy.
class SourceEngine {
 public:
  explicit SourceEngine(const CopyJob& job)
      : root_(job.source.root),
        engine_(root_, {job.context.settings, job.stop(), job.context.pool, job.context.disk,
                        job.context.rate, meter_, job.context.state}) {}

  engine::Outcome inspect(const engine::Target& target) {
    return engine_.inspect({target}).front();
  }

  // As a check would, with its second read.
  engine::Outcome judge(const Blob& blob) {
    engine::Outcome outcome = inspect(verify::target_for(blob));
    verify::compare_tensor_data(root_, blob, outcome, engine_);
    return outcome;
  }

 private:
  Meter meter_;
  Path root_;
  engine::Engine engine_;
};

void require_sound(const CopyJob& job, const UndigestedFile& file,
                   const verify::Examination* seen) {
  Finding finding = verify::judge_undigested(job.source, file, seen);
  if (finding.kind == FindingKind::not_reached) {
    throw Stopped();
  }
  const bool only_lacks_digest =
      finding.kind == FindingKind::no_digest || finding.kind == FindingKind::not_checked;
  if (only_lacks_digest && !file.is_unfinished &&
      (seen == nullptr || !seen->structure.is_lfs_pointer)) {
    return;
  }
  if (finding.kind == FindingKind::suspect) {
    finding.message += ". If you know that it is intact, run `blobcheck seal --force` on it first";
  }
  throw SourceFault(job.source, std::move(finding));
}

std::optional<verify::Examination> examine_source(const CopyJob& job, const FileToCopy& file) {
  if (file.undigested == nullptr) {
    return std::nullopt;
  }
  std::optional<verify::Examination> seen;
  if (file.undigested->format) {
    seen = verify::examine(verify::question_about(job.source, *file.undigested), job.context);
  }
  require_sound(job, *file.undigested, seen ? &*seen : nullptr);
  return seen;
}

struct SourceObserver final : engine::ChunkObserver {
  explicit SourceObserver(const ByteSink& given) : sink(given) {}

  [[nodiscard]] bool needs_order() const override { return true; }

  void take(std::span<const std::byte> chunk, std::uint64_t offset) override {
    if (other_algorithm) {
      other_algorithm->update(chunk);
    }
    if (content) {
      content->take(chunk, offset);
    }
    try {
      if (sink) {
        sink(chunk, offset);
      }
    } catch (const platform::Error&) {
      failure_of_sink = std::current_exception();  // The engine takes it for a failed read.
      throw;
    }
  }

  const ByteSink& sink;
  std::optional<hash::Hasher> other_algorithm;
  std::optional<verify::ContentCheck> content;
  std::exception_ptr failure_of_sink;
};

}  // namespace

platform::FileInfo screen_source(const CopyJob& job, const FileToCopy& file) {
  (void)examine_source(job, file);
  const Path path = job.source.path_to(file.from);
  try {
    if (const auto seen = platform::info_of(path); !seen || seen->type != FileType::regular) {
      blame_outcome(job, file, SourceEngine(job).inspect(engine::target_to_learn(file.from)));
    }
    const platform::FileInfo info = platform::open_guarded(path).info();
    if (file.metadata != nullptr && file.metadata->identity != info.identity) {
      blame_change(job, file);
    }
    if (file.blob == nullptr) {
      require_no_writer(path);
    }
    return info;
  } catch (const platform::Error& error) {
    blame_source(job, file, FindingKind::unreadable, error.message());
  }
}

bool digest_stands_for_source(const FileToCopy& file, const CopyTarget& target) {
  return file.blob != nullptr &&
         (!file.blob->plain || (file.blob->digest.algorithm == Algorithm::sha256 &&
                                file.blob->plain->is_recorded_at(target.source.identity.mtime_ns)));
}

void read_source(const CopyJob& job, const FileToCopy& file, CopyTarget& target,
                 const ByteSink& sink) {
  SourceObserver observer(sink);
  std::optional<verify::Examination> seen = examine_source(job, file);
  if (seen && verify::calls_for_content_check(*file.undigested, *seen)) {
    observer.content.emplace(verify::question_about(job.source, *file.undigested), *seen,
                             job.context, false);
  }
  if (file.blob != nullptr && file.blob->digest.algorithm != Algorithm::sha256) {
    observer.other_algorithm.emplace(file.blob->digest.algorithm, target.size);
  }
  engine::Target learning = engine::target_to_learn(file.from);
  learning.observer = &observer;
  SourceEngine engine(job);
  const engine::Outcome outcome = engine.inspect(learning);
  require_unchanged_source(job, file, target);
  if (observer.failure_of_sink) {
    std::rethrow_exception(observer.failure_of_sink);
  }
  if (outcome.status != engine::Outcome::Status::mismatch) {
    blame_outcome(job, file, outcome);
  }
  // The engine opens by path, and only the file that was screened is known to be ours to read.
  if (!outcome.info.is_same_file(target.source)) {
    blame_change(job, file);
  }
  const Digest sha256 = outcome.evidence->actual.value();
  if (observer.content) {
    seen->content = observer.content->finish(outcome);
    require_sound(job, *file.undigested, &*seen);
  }
  if (file.blob != nullptr &&
      file.blob->digest !=
          (observer.other_algorithm ? observer.other_algorithm->finish() : sha256)) {
    const engine::Outcome judged = engine.judge(*file.blob);
    if (!judged.has_edited_header() || judged.evidence->actual != sha256) {
      blame_outcome(job, file, judged);
    }
    target.has_edited_header = true;
  }
  target.digest = sha256;
}

// The change time is left out, since a new hard link moves it.
void require_unchanged_source(const CopyJob& job, const FileToCopy& file,
                              const CopyTarget& target) {
  std::optional<platform::FileInfo> now;
  try {
    now = platform::info_of(job.source.path_to(file.from));
  } catch (const platform::Error& error) {
    blame_source(job, file, FindingKind::unreadable, error.message());
  }
  if (!now || now->size() != target.size ||
      now->identity.mtime_ns != target.source.identity.mtime_ns) {
    blame_change(job, file);
  }
}

}  // namespace blobcheck::repair
