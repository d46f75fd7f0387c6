#include "stores/ollama/blob_folder.h"

#include <map>
#include <set>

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

bool is_dead_record(const Builder& builder, const std::string& path) {
  if (path.find("-partial-") == std::string::npos) {
    return false;
  }
  const auto bytes = platform::read_if_possible(builder.path_to(path), 64 * kKiB);
  return bytes && !(trimmed(*bytes).starts_with('{') && trimmed(*bytes).ends_with('}'));
}

void note_download(Builder& builder, const std::string& hex,
                   const std::vector<std::string>& paths) {
  Step removal{{"rm", "-f", "--"},
                 "Clear away the broken download, all of it, or the pull will fail:"};
  bool is_stuck = false;
  for (const std::string& path : paths) {
    removal.command.push_back(builder.path_to(path));
    Finding& finding = builder.note_partial(path);
    if (is_dead_record(builder, path)) {
      is_stuck = true;
      finding.message = "this record of a download is unreadable, so that pull will fail";
      finding.action = "remove every file " + builder.path_to("blobs/sha256-" + hex) + "-partial*";
      finding.message += ": " + finding.action;
    }
  }
  if (is_stuck) {
    builder.inventory().before_refetch.emplace(hex, std::move(removal));
  }
}

}  // namespace

bool read_blob_folder(Builder& builder) {
  const std::string folder = "blobs";
  std::map<std::string, std::vector<std::string>> downloads;
  const std::vector<platform::Entry> entries = builder.list(folder);
  builder.reserve_blobs(entries.size());
  for (const platform::Entry& entry : entries) {
    const std::string path = join_path(folder, entry.name);
    if (const auto digest = digest_of_blob_name(entry.name)) {
      builder.blob(path, *digest);
      continue;
    }
    builder.inventory().loose_files.push_back(path);
    if (const auto digest = digest_being_downloaded(entry.name)) {
      downloads[digest->hex].push_back(path);
    } else {
      builder.note_stray(path);
    }
  }
  for (const auto& [hex, paths] : downloads) {
    note_download(builder, hex, paths);
  }
  const auto& findings = builder.inventory().findings;
  return findings.empty() || findings.front().errno_name != "ENOENT";
}

}  // namespace blobcheck::stores::ollama
