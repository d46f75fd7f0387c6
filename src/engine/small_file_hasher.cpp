#include "engine/small_file_hasher.h"

#include <algorithm>

#include "hash/hasher.h"
#include "hash/in_step.h"
#include "platform/error.h"

namespace blobcheck::engine {

bool SmallFileHasher::suits(const Context& context, std::size_t files) {
  const Settings& settings = context.settings;
  return files >= settings.fewest_batched_files && !settings.from_disk && !settings.syncs_all &&
         context.rate.rate() == 0 && !context.stop.deadline();
}

SmallFileHasher::SmallFileHasher(const Path& root, Engine& engine)
    : root_(root),
      engine_(engine),
      room_for_file_(std::min(kLargestFile, engine.context().settings.largest_small_blob) + 1),
      buffer_(2 * room_for_file_) {}

SmallFileHasher::~SmallFileHasher() {
  engine_.count_read(bytes_read_);
  engine_.context().meter.advance(bytes_read_);
}

const platform::Directory* SmallFileHasher::directory_named(std::string_view way) {
  if (way != way_) {
    way_ = way;
    directory_.reset();
    try {
      platform::Directory opened = platform::Directory::open(StorePath(way).under(root_));
      // Devices live in memory's file systems, and opening one can have an effect.
      const platform::Device device = engine_.device_of(opened.path(), opened.info());
      if (!device.rotates && !device.hides_changes) {
        directory_ = std::move(opened);
      }
    } catch (const platform::Error&) {
      // Its files may be readable all the same.
    }
  }
  return directory_ ? &*directory_ : nullptr;
}

std::optional<SmallFileHasher::ReadFile> SmallFileHasher::read(const Target& target,
                                                               Result& result) {
  const Context& context = engine_.context();
  if (context.stop.is_met()) {
    return std::nullopt;
  }
  const auto [way, name] = target.path.split_at_name();
  name_ = name;
  const auto* const directory = directory_named(way);
  // A small file has a stamp only after some trouble.
  if (directory == nullptr || (context.state != nullptr && context.state->stamp(target.path))) {
    return std::nullopt;
  }
  try {
    const auto room = std::span(buffer_).subspan(buffer_used_, room_for_file_);
    if (const auto info = context.disk.read_into(*directory, name_, room)) {
      bytes_read_ += info->size();
      return ReadFile{&target, &result, *info, room.first(info->size())};
    }
  } catch (const platform::Error&) {
    result.earlier_misread = EarlierMisread{};
  }
  return std::nullopt;
}

void SmallFileHasher::ReadFile::judge(const Digest& actual) const {
  if (actual != target->digest) {
    result->earlier_misread = EarlierMisread{info};
    return;
  }
  result->intact = {
      .status = Outcome::Status::verified,
      .passed_content_test = target->content_test != nullptr && target->content_test(bytes),
      .info = info};
}

void SmallFileHasher::hash_waiting() {
  std::vector<std::span<const std::byte>> messages(waiting_.size());
  std::ranges::transform(waiting_, messages.begin(), &ReadFile::bytes);
  const auto digests = hash::sha256_in_step(*engine_.context().settings.kernel, messages);
  for (std::size_t i = 0; i < waiting_.size(); ++i) {
    waiting_[i].judge(digests[i]);
  }
  waiting_.clear();
  buffer_used_ = 0;
}

std::vector<SmallFileHasher::Result> SmallFileHasher::hash_all(std::span<const Target> targets) {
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
