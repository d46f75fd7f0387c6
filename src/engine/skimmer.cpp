#include "engine/skimmer.h"

#include <algorithm>

#include "hash/hasher.h"
#include "hash/in_step.h"
#include "platform/error.h"

namespace blobcheck::engine {

bool Skimmer::suits(const Context& context, std::size_t files) {
  const Settings& settings = context.settings;
  return files >= settings.fewest_skimmed_files && !settings.from_disk && !settings.syncs_all &&
         context.rate.rate() == 0 && !context.stop.deadline();
}

Skimmer::Skimmer(const Path& root, Engine& engine)
    : root_(root),
      engine_(engine),
      room_for_file_(std::min(kLargestFile, engine.context().settings.largest_small_blob) + 1),
      buffer_(2 * room_for_file_) {}

Skimmer::~Skimmer() {
  engine_.count_read(bytes_read_);
  engine_.context().meter.advance(bytes_read_);
}

const platform::Folder* Skimmer::folder_named(std::string_view way) {
  if (way != way_) {
    way_ = way;
    folder_.reset();
    try {
      platform::Folder opened = platform::Folder::open(StorePath(way).under(root_));
      // Devices live in memory's file systems, and opening one can have an effect.
      const platform::Device device = engine_.device_of(opened.path(), opened.info());
      if (!device.rotates && !device.hides_changes) {
        folder_ = std::move(opened);
      }
    } catch (const platform::Error&) {
      // Its files may be readable all the same.
    }
  }
  return folder_ ? &*folder_ : nullptr;
}

std::optional<Skimmer::ReadFile> Skimmer::read(const Target& target, Result& result) {
  const Context& context = engine_.context();
  if (context.stop.is_met()) {
    return std::nullopt;
  }
  const auto [way, name] = target.path.split_at_name();
  name_ = name;
  const auto* const folder = folder_named(way);
  // A small file has a stamp only after some trouble.
  if (folder == nullptr || (context.state != nullptr && context.state->stamp(target.path))) {
    return std::nullopt;
  }
  try {
    const auto room = std::span(buffer_).subspan(buffer_used_, room_for_file_);
    if (const auto info = context.disk.read_into(*folder, name_, room)) {
      bytes_read_ += info->size();
      return ReadFile{&target, &result, *info, room.first(info->size())};
    }
  } catch (const platform::Error&) {
    result.suspicion = Suspicion{};
  }
  return std::nullopt;
}

void Skimmer::ReadFile::judge(const Digest& actual) const {
  if (actual != target->digest) {
    result->suspicion = Suspicion{info};
    return;
  }
  result->sound = {
      .status = Outcome::Status::verified,
      .passed_content_test = target->content_test != nullptr && target->content_test(bytes),
      .info = info};
}

void Skimmer::hash_waiting() {
  std::vector<std::span<const std::byte>> messages(waiting_.size());
  std::ranges::transform(waiting_, messages.begin(), &ReadFile::bytes);
  const auto digests = hash::sha256_in_step(*engine_.context().settings.kernel, messages);
  for (std::size_t i = 0; i < waiting_.size(); ++i) {
    waiting_[i].judge(digests[i]);
  }
  waiting_.clear();
  buffer_used_ = 0;
}

std::vector<Skimmer::Result> Skimmer::skim(std::span<const Target> targets) {
  std::vector<Result> results(targets.size());
  for (std::size_t i = 0; i < targets.size(); ++i) {
    const std::optional<ReadFile> file = read(targets[i], results[i]);
    if (!file) {
      continue;
    }
    if (const Algorithm algorithm = targets[i].digest.algorithm; algorithm != Algorithm::sha256) {
      file->judge(hash::digest_of(
          algorithm, {reinterpret_cast<const char*>(file->bytes.data()), file->bytes.size()}));
      continue;
    }
    waiting_.push_back(*file);
    buffer_used_ += file->bytes.size();
    if (waiting_.size() == engine_.context().settings.kernel->lanes ||
        buffer_.size() - buffer_used_ < room_for_file_) {
      hash_waiting();
    }
  }
  hash_waiting();
  return results;
}

}  // namespace blobcheck::engine
