#include "verify/content_check.h"

#include <algorithm>
#include <deque>

#include "base/text.h"
#include "platform/safe_path_walk.h"
#include "verify/bounded_reader.h"
#include "verify/undigested.h"

namespace blobcheck::verify {
namespace {

// torch.hub's convention: NAME-HEX.pth, where HEX is the start of the file's SHA-256. A date is
// not.
std::optional<std::string> digest_prefix_in(const Question& question) {
  constexpr std::size_t kFewestDigits = 8;
  const std::string stem = question.path.stem().string();
  const std::size_t dash = stem.rfind('-');
  const std::string hex = dash == std::string::npos ? "" : stem.substr(dash + 1);
  const bool is_prefix = question.format == ModelFormat::archive && hex.size() >= kFewestDigits &&
                         hex.find_first_not_of("0123456789abcdef") == std::string::npos &&
                         hex.find_first_of("abcdef") != std::string::npos;
  return is_prefix ? std::optional(hex) : std::nullopt;
}

}  // namespace

bool calls_for_content_check(const UndigestedFile& file, const Examination& seen) {
  using Shape = formats::Structure::Shape;
  return file.format && file.format != ModelFormat::companion && !seen.failure &&
         (seen.structure.shape == Shape::intact || seen.structure.shape == Shape::unknown);
}

ContentCheck::ContentCheck(Question question, const Examination& seen,
                           const engine::Context& context, bool compares_weak_digest)
    : question_(std::move(question)),
      info_(seen.info),
      context_(context),
      has_weak_digest_(compares_weak_digest &&
                       (seen.structure.has_weak_digest || digest_prefix_in(question_))) {}

void ContentCheck::read_layout() {
  TensorLayout layout = question_.layout ? *question_.layout : TensorLayout();
  if (!question_.layout) {
    BoundedReader file(question_.path, false, context_);
    try {
      broken_structure_ =
          formats::examine(file.bytes(info_.size()), question_.format, {}, &layout).fault;
    } catch (const Stopped&) {
      layout = {};  // The engine stops too, and `finish` will see that.
    }
  }
  if (const auto prefix = digest_prefix_in(question_)) {
    layout.weak_digest = {0, {*prefix}};
  }
  if (has_weak_digest_) {
    hasher_.emplace(Algorithm::sha256, 0);
  }
  scan_ = std::make_unique<formats::ContentScan>(std::move(layout));
}

void ContentCheck::take(std::span<const std::byte> chunk, std::uint64_t offset) {
  if (const std::lock_guard lock(mutex_); !scan_) {
    read_layout();
  }
  scan_->take(chunk, offset);
  if (const std::uint64_t first = std::max(offset, scan_->layout().weak_digest.offset);
      hasher_ && first < offset + chunk.size()) {
    hasher_->update(chunk.subspan(first - offset));
  }
}

void ContentCheck::judge(Content& content) {
  if (context_.stop.is_overdue()) {
    throw Stopped();
  }
  const TensorLayout& layout = scan_->layout();
  if (hasher_) {
    const std::string hex = hasher_->finish().hex;
    const bool matches =
        std::ranges::any_of(layout.weak_digest.candidates,
                            [&](const std::string& one) { return hex.starts_with(one); });
    content.weak_match = matches ? Content::WeakMatch::matches : Content::WeakMatch::differs;
  }
  content.has_tensors = !layout.tensors.empty() || !layout.checksums.empty();

  std::optional<BoundedReader> file;  // Most files need no further read.
  const auto read = [&](std::span<std::byte> buffer, std::uint64_t offset) {
    if (!file) {
      file.emplace(question_.path, false, context_);
    }
    file->bytes(info_.size()).read(buffer, offset);
  };
  content.faults =
      scan_->finish({info_.size(), read}, content.weak_match == Content::WeakMatch::matches);
  content.broken_structure = broken_structure_;
  if (content.faults.empty() && broken_structure_.empty()) {
    return;
  }

  // These two are damage, so a second read past the cache must agree, as for a wrong digest.
  BoundedReader disk(question_.path, true, context_);
  const formats::Bytes again = disk.bytes(info_.size());
  const auto& failed = content.faults.failed_checksums;
  TensorLayout unused;
  if (broken_structure_.empty()
          ? !failed.empty() && formats::has_its_crc(again, failed.front())
          : formats::examine(again, question_.format, {}, &unused).fault != broken_structure_) {
    content.failure = {.status = engine::Outcome::Status::unstable,
                       .info = info_,
                       .detail = engine::kReadsDisagree};
  }
  // The report quotes the file, so root must not have been led to it by the symlink of a user who
  // may not read it.
  if (!platform::open_guarded(question_.path).info().is_unchanged(info_)) {
    throw engine::FileChanged();
  }
}

std::shared_ptr<const Content> ContentCheck::finish(const engine::Outcome& read) {
  auto content = std::make_shared<Content>();
  const auto judge_if_unchanged = [&] {
    if (!read.info.is_unchanged(info_)) {
      throw engine::FileChanged();
    }
    if (scan_) {
      judge(*content);
    }
  };
  if (!read.is_intact() && read.status != engine::Outcome::Status::mismatch) {
    content->failure = read;
  } else if (auto failure = failure_in(judge_if_unchanged, question_.path, info_)) {
    content->failure = std::move(failure);
  }
  scan_.reset();
  return content;
}

void check_contents(const Inventory& inventory, Examinations& examinations,
                    const Examinations* earlier, engine::Engine& engine) {
  std::deque<ContentCheck> checks;
  std::vector<engine::Target> targets;
  std::vector<Examination*> answers;
  for (const UndigestedFile& file : inventory.undigested) {
    const auto found = examinations.find(file.path);
    if (found == examinations.end() || !calls_for_content_check(file, found->second)) {
      continue;
    }
    Examination& seen = found->second;
    if (earlier != nullptr && earlier->contains(file.path)) {
      const Examination& before = earlier->at(file.path);
      if (before.content && !before.content->failure && before.info.is_unchanged(seen.info)) {
        seen.content = before.content;
        continue;
      }
    }
    checks.emplace_back(question_about(inventory, file), seen, engine.context(), true);
    targets.push_back(
        {.path = file.path, .purpose = engine::Target::Purpose::scan, .observer = &checks.back()});
    answers.push_back(&seen);
  }
  if (targets.empty()) {
    return;
  }

  const auto finish = [&](std::size_t i, const engine::Outcome& outcome) {
    answers[i]->content = checks[i].finish(outcome);
  };
  const std::vector<engine::Outcome> outcomes = engine.inspect(targets, {finish});
  for (std::size_t i = 0; i < outcomes.size(); ++i) {
    if (!answers[i]->content) {
      finish(i, outcomes[i]);
    }
  }
}

}  // namespace blobcheck::verify
