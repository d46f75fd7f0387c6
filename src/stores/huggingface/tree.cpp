#include "stores/huggingface/tree.h"

#include <fmt/core.h>

#include "base/system.h"
#include "base/units.h"
#include "stores/huggingface/hub.h"
#include "stores/metadata.h"

namespace blobcheck::stores::huggingface {
namespace {

using formats::JsonValue;

void require_tree_shape(bool has_shape) {
  if (!has_shape) {
    throw InvalidMetadata("it is not a list of a revision's files");
  }
}

TreeEntry tree_entry(const std::string& file, const JsonValue& fields) {
  const JsonValue& blob_id = fields["blob_id"];
  const JsonValue& large = fields["lfs_sha256"];
  require_tree_shape((blob_id.is_null() || blob_id.is_string()) &&
                     (large.is_null() || large.is_string()));
  TreeEntry entry{.digest = Digest::from_hex(Algorithm::git_sha1, blob_id.text),
                  .blob_id = blob_id.text};
  if (large.is_string()) {
    entry.digest = Digest::from_hex(Algorithm::sha256, large.text);
    entry.xet_hash = fields["xet_hash"].text;
  }
  const JsonValue& size =
      fields[large.is_null() || fields["lfs_size"].is_null() ? "size" : "lfs_size"];
  if (size.type == JsonValue::Type::integer) {
    entry.size = size.integer;
  } else if (!size.is_null()) {
    throw InvalidMetadata(fmt::format("the size of {} is not a whole number", file));
  }
  if (file.empty() || !StorePath::parse(file, NameRules::posix)) {
    throw InvalidMetadata(fmt::format("it references a file outside its revision: {}", file));
  }
  return entry;
}

}  // namespace

std::optional<Tree> parse_tree(std::string bytes) {
  const JsonValue object = parse_metadata(std::move(bytes));
  require_tree_shape(object.find("format_version") != nullptr);
  if (object["format_version"].integer != 1) {
    return std::nullopt;
  }
  require_tree_shape(object["files"].type == JsonValue::Type::object);
  Tree tree;
  for (const JsonValue& file : object["files"].children) {
    TreeEntry entry = tree_entry(file.key, file);
    // A revision may have files that Windows cannot hold, and so never fetched.
    if (!kIsWindows || StorePath::parse(file.key)) {
      tree.insert_or_assign(tree.end(), file.key, std::move(entry));
    }
  }
  return tree;
}

const StorePath& TreeDirectory::path_of(const std::string& commit) {
  StorePath& path = paths_[commit];
  if (path.is_top()) {
    path = directory_ / (commit + ".json");
  }
  return path;
}

const Tree* TreeDirectory::read(const std::string& commit) {
  return read_with(builder_, commit);
}

std::optional<Tree> TreeDirectory::load(Builder& builder, const std::string& commit) {
  const StorePath& path = path_of(commit);
  try {
    if (auto bytes = builder.read_metadata_or_throw(path)) {
      if (auto tree = parse_tree(std::move(*bytes))) {
        return tree;
      }
      builder.note(FindingKind::stray, path, "it is in a newer format, and was not used", model_);
    }
  } catch (const InvalidMetadata& fault) {
    builder.note_invalid(path, fault.message(), model_);
  } catch (const platform::Error& error) {
    if (error.kind() == ErrorKind::denied) {
      const UnreadableFile file{builder.obstacle_on(path), error.cause()};
      unreadable_.emplace(commit,
                          UnreadableTree{std::make_shared<const UnreadableFile>(file), error});
      builder.leave_uses_unknown();
    } else {
      builder.note_unreadable(path, error, model_);
    }
  }
  return std::nullopt;
}

const Tree* TreeDirectory::read_with(Builder& builder, const std::string& commit) {
  const auto [known, is_new] = trees_.try_emplace(commit);
  std::optional<Tree>& tree = known->second;
  if (!is_new) {
    return tree ? &*tree : nullptr;
  }
  tree = load(builder, commit);
  if (!tree) {
    return nullptr;
  }
  for (const auto& [file, entry] : *tree) {
    if (entry.digest && entry.digest->algorithm == Algorithm::sha256) {
      large_files_.insert_or_assign(entry.digest->hex, *entry.digest);
      large_files_.emplace(entry.blob_id, *entry.digest);
      large_files_.emplace(entry.xet_hash, *entry.digest);
    }
  }
  return &*tree;
}

void TreeDirectory::read_the_rest() {
  constexpr std::string_view kSuffix = ".json";
  Builder scratch(builder_.root(), builder_.stop());
  for (const platform::Entry& entry : scratch.list(directory_)) {
    const std::string commit = entry.name.substr(0, entry.name.find('.'));
    if (is_commit(commit) && entry.name.substr(commit.size()) == kSuffix) {
      read_with(scratch, commit);
    }
  }
}

void TreeDirectory::note_if_unreadable(const std::string& commit) {
  const auto unreadable = unreadable_.find(commit);
  if (unreadable != unreadable_.end() && unreadable->second.unreported_error) {
    builder_.note_unreadable(path_of(commit), *unreadable->second.unreported_error, model_);
    unreadable->second.unreported_error.reset();
  }
}

std::shared_ptr<const UnreadableFile> TreeDirectory::unreadable_file(
    const std::string& commit) const {
  if (unreadable_.empty()) {
    return nullptr;
  }
  return (is_unreadable(commit) ? unreadable_.at(commit) : unreadable_.begin()->second).file;
}

bool may_be_another_hash(const Digest& etag, const Path& path) {
  constexpr std::uint64_t kLargestFileInGit = 10 * kMiB;  // The hub takes no larger one.
  if (etag.algorithm == Algorithm::sha256) {
    return true;
  }
  const auto info = platform::info_if_known(path);
  return info && info->size() > kLargestFileInGit;
}

}  // namespace blobcheck::stores::huggingface
