#include "stores/ollama/layout.h"

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <map>

#include "base/escape.h"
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

bool is_corrupt_record(const Builder& builder, const StorePath& path) {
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
    if (is_corrupt_record(builder, path)) {
      is_stuck = true;
      const std::string remedy = fmt::format("remove every file {}-partial*",
                                             builder.path_to(path.parent() / ("sha256-" + hex)));
      finding.message =
          "this record of a download is unreadable, so that pull will fail: " + remedy;
      finding.actions.push_back({Action::Kind::remark, remedy});
    }
  }
  if (is_stuck) {
    builder.inventory().advice.before_refetch.emplace(
        hex, Step{Step::Purpose::prepare, command_to_remove(files),
                  "Remove all the files of the broken download, or the pull will fail:"});
  }
}

class TagFinder {
 public:
  explicit TagFinder(Builder& builder) : builder_(builder) {}

  void walk_tree(const StorePath& top, bool is_v2) {
    is_v2_ = is_v2;
    walk(top, {});
  }

  std::vector<Tag> finish() && {
    // A name may stand in both trees, so a model that was found may also lie in an unreadable
    // directory.
    for (const auto& [fault, prefix] : unreadable_directories_) {
      for (const Tag& tag : tags_) {
        if (tag.name.key().starts_with(prefix)) {
          builder_.finding(fault).models.push_back(tag.model);
        }
      }
      sort_unique(builder_.finding(fault).models);
    }
    return std::move(tags_);
  }

 private:
  std::vector<platform::Entry> list(const StorePath& directory,
                                    const std::vector<std::string>& parts) {
    Builder::Listing listing = builder_.listing_of(directory);
    if (listing.fault) {
      unreadable_directories_.emplace(*listing.fault,
                                      parts.empty() ? "" : lower_case(join(parts, "/")) + '/');
    }
    return std::move(listing.entries);
  }

  [[nodiscard]] std::string name_part(NamePart part, const std::string& file_name) const {
    if (part != NamePart::host) {
      return file_name;
    }
    if (!is_v2_) {
      return boost::algorithm::replace_all_copy(file_name, kEscapedColon, ":");
    }
    return lower_case(file_name) == kNewDefaultHost ? std::string(kDefaultHost)
                                                    : percent_decoded(file_name);
  }

  void walk(const StorePath& directory, std::vector<std::string> parts) {
    const auto part = static_cast<NamePart>(parts.size());
    const std::vector<platform::Entry> entries = list(directory, parts);
    parts.emplace_back();
    for (const platform::Entry& entry : entries) {
      builder_.stop_if_overdue();
      const StorePath path = directory / entry.name;
      parts.back() = name_part(part, entry.name);
      const bool is_tag = part == NamePart::tag;
      const bool leads_nowhere =
          entry.type == FileType::symlink && !platform::info_if_known(builder_.path_to(path));
      if (!is_valid(part, parts.back()) ||
          (!leads_nowhere && builder_.is_directory(directory, entry) == is_tag)) {
        builder_.note_stray(path);
      } else if (is_tag) {
        add_tag(path, {parts[0], parts[1], parts[2], parts[3]});
      } else {
        walk(path, parts);
      }
    }
  }

  void add_tag(const StorePath& path, ModelName name) {
    const auto known = model_by_key_.try_emplace(name.key(), name.shown()).first;
    std::string model = is_v2_ ? known->second : name.shown();
    builder_.add_model(model);
    if (hides_from_ollama(path)) {
      builder_.inventory().notes.push_back(note_on_hidden_model(model));
    }
    tags_.push_back({path, std::move(name), std::move(model), is_v2_});
  }

  Builder& builder_;
  bool is_v2_ = false;
  std::vector<Tag> tags_;
  std::map<std::string, std::string> model_by_key_;
  std::map<std::size_t, std::string> unreadable_directories_;
};

}  // namespace

std::vector<Tag> find_tags(Builder& builder) {
  TagFinder finder(builder);
  finder.walk_tree("manifests", false);
  finder.walk_tree("manifests-v2", true);
  return std::move(finder).finish();
}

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
