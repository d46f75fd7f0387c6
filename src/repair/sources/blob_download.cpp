#include "repair/sources/blob_download.h"

#include <algorithm>

namespace blobcheck::repair {

// A file that is too short or too long may be a download that an origin's own bad copy gave.
bool is_worth_a_download(const WantedBlob& wanted) {
  const auto is_declared = [&](const Use& use) {
    return use.declared_size == static_cast<std::int64_t>(*wanted.size);
  };
  return !wanted.size || std::ranges::any_of(wanted.blob.uses, is_declared) ||
         (wanted.judged.evidence && wanted.judged.evidence->zeros.all_zero);
}

std::string BlobDownload::describe(const std::string& server) {
  const StagingPreview staging = preview_staging(wanted_.store, wanted_.blob);
  std::optional<std::uint64_t> size = wanted_.size;
  if (!size && staging.half_done) {
    size = staging.half_done->info().size();  // As the origin gave it to an earlier repair.
  }
  if (!size && wanted_.blob.plain && damaged_file_with_most_to_save(wanted_)) {
    return fmt::format(
        "would fetch what looks damaged from {}, and all of it if that is not enough", server);
  }
  if (!size) {
    return "would fetch all of it from " + server;
  }
  const Patch patch = planner_.preview(staging, *size);
  const std::uint64_t bytes = total_length(patch.ranges);
  if (patch.is_needless || (bytes > 0 && bytes < *size)) {
    return fmt::format("would fetch {} of its {} from {}, and all of it if that is not enough",
                       format_size(bytes), format_size(*size), server);
  }
  return fmt::format("would fetch all of its {} from {}", format_size(*size), server);
}

std::string BlobDownload::supply(const net::Address& address, Draft& copy,
                                 std::optional<std::uint64_t> offered_size) {
  net::Download download = network_.download_from(address, wanted_.rules);
  const auto known_size = wanted_.size ? wanted_.size : offered_size;
  const std::uint64_t size = known_size ? *known_size : download.ask_size();
  const std::uint64_t fetched_before = network_.bytes_fetched();
  if (wanted_.blob.is_manifest && size > kMaxManifestBytes) {
    throw net::SourceFailed(
        fmt::format("it offers {}, which is over the limit for a manifest", format_size(size)),
        SourceFailure::has_bad_copy);
  }
  const Patch patch = planner_.prepare(copy, size);
  if (!patch.is_needless && !fetch_until_intact(download, copy, patch, size)) {
    copy.discard();
    throw net::SourceFailed("the bytes that it sent have the wrong digest",
                            SourceFailure::has_bad_copy);
  }
  return fmt::format("fetched {} of its {} from {}",
                     format_size(network_.bytes_fetched() - fetched_before), format_size(size),
                     address.shown);
}

// Tries each round of the patch, then the rest of the bad segments, then all of it.
bool BlobDownload::fetch_until_intact(net::Download& download, Draft& copy, const Patch& patch,
                                      std::uint64_t size) const {
  std::uint64_t fetched = 0;
  const auto is_repaired_by = [&](const Ranges& ranges) {
    if (ranges.empty()) {
      return false;
    }
    copy.require_room(total_length(ranges));
    download.fetch(ranges, size,
                   [&](auto bytes, std::uint64_t offset) { copy.write_fetched(bytes, offset); });
    fetched += total_length(ranges);
    return copy.is_intact();
  };
  // Only the server has shown that the file is too long, and its surplus may be its one fault.
  if (!wanted_.size && wanted_.judged.info.size() > size && copy.is_intact()) {
    return true;
  }
  if (is_repaired_by(patch.ranges) || std::ranges::any_of(patch.later, is_repaired_by)) {
    return true;
  }
  if (fetched >= size) {
    return false;
  }
  // A segment may have had other damage beside the zeros that seemed to explain it.
  if (fetched > 0 &&
      is_repaired_by(without(joined(copy.outcome().evidence->bad_segments), patch.ranges))) {
    return true;
  }
  copy.start_empty(size);
  return is_repaired_by({{0, size}});
}

}  // namespace blobcheck::repair
