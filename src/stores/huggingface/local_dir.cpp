#include "stores/huggingface/local_dir.h"

#include <fmt/core.h>

#include <set>

#include "base/text.h"
#include "stores/huggingface/hub.h"
#include "stores/huggingface/repo_reader.h"
#include "stores/huggingface/tree.h"

namespace blobcheck::stores::huggingface {
namespace {

constexpr std::string_view kRecordsParent = ".cache/huggingface";
constexpr std::string_view kDownloads = ".cache/huggingface/download";
constexpr std::string_view kMetadataSuffix = ".metadata";

std::vector<Step> steps_to_refetch(const std::string& file, const std::string& commit,
                                     const std::string& root) {
  return {{{"blobcheck", "repair", "--kind", "huggingface", "--quarantine"},
           "If you have a Hugging Face cache, clear it of damage first, since a download copies "
           "from it unchecked:"},
          {download_command("ORG/NAME", file, {"--revision", commit, "--local-dir", root}),
           "Download the same revision again. This folder does not record its repo, so put that "
           "for ORG/NAME:"}};
}

class LocalDirReader {
 public:
  explicit LocalDirReader(Builder& builder) : builder_(builder) {}

  void read() {
    builder_.walk(std::string(kDownloads), {},
                  [&](const std::string& path, const platform::Entry& entry) {
                    if (entry.name.ends_with(".incomplete")) {
                      builder_.note_partial(path);
                    } else if (entry.name.ends_with(kMetadataSuffix) &&
                               entry.name != kMetadataSuffix && !is_litter(entry.name)) {
                      const std::string file = path.substr(kDownloads.size() + 1);
                      read_record(path, file.substr(0, file.size() - kMetadataSuffix.size()));
                    }
                  });
    for (const std::string& folder : folders_) {
      for (const platform::Entry& entry : builder_.list(folder)) {
        const std::string path = join_path(folder, entry.name);
        if (!files_.contains(path) && !folders_.contains(path) && path != ".cache" &&
            !(folder.empty() && belongs_to_cache(path))) {
          builder_.note(FindingKind::stray, path, "no download recorded it, so it was not checked");
        }
      }
    }
  }

 private:
  // Three lines: the commit, the ETag and a time.
  void read_record(const std::string& record, const std::string& file) {
    files_.insert(file);
    for (std::string folder = parent_of(file); folders_.insert(folder).second;) {
      folder = parent_of(folder);
    }
    const auto text = builder_.read_metadata(record, {});
    const auto lines = split(text ? *text : std::string_view(), '\n');
    const bool is_valid =
        lines.size() >= 2 && is_commit(trimmed(lines[0])) && !trimmed(lines[1]).empty();
    if (text && !is_valid) {
      builder_.note_invalid(record, "it does not hold a commit and an ETag", {});
    }
    if (!(is_valid && add_file(record, file, std::string(trimmed(lines[0])), trimmed(lines[1]))) &&
        builder_.look_at(file, {})) {
      builder_.note(FindingKind::no_digest, file,
                    "its record does not say what its digest should be");
    }
  }

  bool add_file(const std::string& record, const std::string& file, const std::string& commit,
                std::string_view etag) {
    const Tree* const tree = trees_.read(commit);
    const TreeEntry listed = tree != nullptr && tree->contains(file) ? tree->at(file) : TreeEntry();
    std::optional<Digest> digest = digest_of_etag(etag);
    if (listed.digest && (!digest || listed.goes_by(etag))) {
      digest = listed.digest;
    }
    if (!digest) {
      trees_.note_if_closed(commit);
      return false;
    }
    const auto size = digest == listed.digest ? listed.size : std::nullopt;
    const std::size_t referrer = builder_.add_referrer(
        {.path = size ? trees_.path_of(commit) : record,
         .file = fmt::format("{} at {}", file, commit),
         .refetch = steps_to_refetch(file, commit, builder_.inventory().root)});
    builder_.note_if_it_leads_out(file);
    Blob& blob = builder_.blob(file, *digest);
    blob.quarantine_parent = kRecordsParent;
    if (trees_.is_closed(commit) && may_be_another_hash(*digest, builder_.path_to(file))) {
      blob.closed_record = trees_.path_of(commit);
    }
    blob.uses.push_back({referrer, file, size});
    return true;
  }

  Builder& builder_;
  std::set<std::string> files_;
  std::set<std::string> folders_{""};
  TreeFolder trees_{builder_, join_path(kRecordsParent, "trees"), {}};
};

}  // namespace

bool is_local_dir(const std::string& folder) {
  return platform::is_folder(join_path(folder, kDownloads));
}

void read_local_dir(Builder& builder) {
  Inventory& inventory = builder.inventory();
  inventory.quarantine_parents.emplace_back(kRecordsParent);
  inventory.quarantine_warning =
      "A file that you edited here on purpose counts as damaged; `blobcheck quarantine restore` "
      "brings it back.";
  inventory.bad_manifest_help =
      "A download's record has no digest to be repaired by. Move a bad one out of the folder, and "
      "`hf download` with this --local-dir writes it again.";
  LocalDirReader(builder).read();
}

}  // namespace blobcheck::stores::huggingface
