#include "engine/skimmer.h"

#include <algorithm>

#include "hash/hasher.h"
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
      buffer_(std::min(kLargestFile, engine.context().settings.largest_small_blob)) {}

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

Skimmer::Result Skimmer::skim(const Target& target) {
  const Context& context = engine_.context();
  if (context.stop.is_met()) {
    return {};
  }
  const auto [way, name] = target.path.split_at_name();
  name_ = name;
  const auto* const folder = folder_named(way);
  // A small file has a stamp only after some trouble.
  if (folder == nullptr || (context.state != nullptr && context.state->stamp(target.path))) {
    return {};
  }
  std::optional<platform::FileInfo> info;
  try {
    info = context.disk.read_into(*folder, name_, buffer_);
  } catch (const platform::Error&) {
    return {.suspicion = Suspicion{}};
  }
  if (!info) {
    return {};
  }
  const auto bytes = std::span(buffer_).first(info->size());
  bytes_read_ += bytes.size();
  if (hash::digest_of(target.digest.algorithm, {reinterpret_cast<const char*>(bytes.data()),
                                                bytes.size()}) != target.digest) {
    return {.suspicion = Suspicion{info}};
  }
  return {
      Outcome{.status = Outcome::Status::verified,
              .passed_content_test = target.content_test != nullptr && target.content_test(bytes),
              .info = *info}};
}

}  // namespace blobcheck::engine
