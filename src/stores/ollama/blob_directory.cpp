#include "stores/ollama/blob_directory.h"

#include <map>

#include "base/shell.h"
#include "base/text.h"
#include "base/units.h"
#include "stores/ollama/names.h"

namespace blobcheck::stores::ollama {
namespace {

constexpr std::size_t kBlobNameLength = 71;

// A killed pull leaves "-partial", with a record "-partial-N" for each part, or ".tmp".
std::optional<Digest> digest_being_downloaded(std::string_view name) {
  const std::string_view suffix = name.substr(std::min(name.size(), kBlobNameLength));
  if (suffix == ".tmp" || suffix == "-partial" ||
      (suffix.starts_with("-partial-") && parse_count(suffix.substr(9)))) {
    return digest_of_blob_name(name.substr(0, kBlobNameLength));
  }
  return std::nullopt;
}

bool is_dead_record(const Builder& builder, const StorePath& path) {
  if (path.name().find("-partial-") == std::string::npos) {
    return false;
  }
  const auto bytes = platform::read_if_possible(builder.path_to(path), 64 * kKiB);
  return bytes && !(trimmed(*bytes).starts_with('{') && trimmed(*bytes).ends_with('}'));
}

void note_download(Builder& builder, const std::string& hex, const std::vector<StorePath>& paths) {
  std::vector<std::string> files;
  bool is_stuck = false;
  for (const StorePath& path : paths) {
    files.push_back(builder.path_to(path).string());
    builder.stop_if_overdue();
    Finding& finding = builder.note_partial(path);
    if (is_dead_record(builder, path)) {
      is_stuck = true;
      const std::string cure = fmt::format("remove every file {}-partial*",
                                           builder.path_to(path.parent() / ("sha256-" + hex)));
      finding.message = "this record of a download is unreadable, so that pull will fail: " + cure;
      finding.actions.push_back({Action::Kind::remark, cure});
    }
  }
  if (is_stuck) {
    builder.inventory().advice.before_refetch.emplace(
        hex, Step{Step::Purpose::prepare, command_to_remove(files),
                  "Clear away the broken download, all of it, or the pull will fail:"});
  }
}

}  // namespace

BlobDirectory read_blob_directory(Builder& builder) {
  const StorePath directory = "blobs";
  const Builder::Listing listing = builder.listing_of(directory);
  BlobDirectory found{
      .is_here = !listing.fault || !builder.finding(*listing.fault).has_error(ErrorKind::absent),
      .fault = listing.fault};
  std::map<std::string, std::vector<StorePath>> downloads;
  builder.reserve_blobs(listing.entries.size());
  for (const platform::Entry& entry : listing.entries) {
    builder.stop_if_overdue();
    const StorePath path = directory / entry.name;
    if (const auto digest = digest_of_blob_name(entry.name)) {
      builder.blob(path, *digest);
      found.has_old_names = found.has_old_names || entry.name.starts_with("sha256:");
      continue;
    }
    builder.inventory().loose_files.push_back(path);
    if (const auto digest = digest_being_downloaded(entry.name)) {
      downloads[digest->hex].push_back(path);
    } else {
      builder.note_stray(path);
    }
  }
  found.count = builder.inventory().blobs.size();
  for (const auto& [hex, paths] : downloads) {
    note_download(builder, hex, paths);
  }
  return found;
}

}  // namespace blobcheck::stores::ollama
