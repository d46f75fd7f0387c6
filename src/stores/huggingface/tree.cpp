#include "stores/huggingface/tree.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/system.h"
#include "base/units.h"
#include "domain/messages/stores.h"
#include "stores/huggingface/hub.h"
#include "stores/json_text.h"

namespace blobcheck::stores::huggingface {
namespace {

TreeEntry tree_entry(const std::string& file, const nlohmann::json& fields) {
  const auto field = [&](std::string_view key) {
    const auto found = fields.find(key);
    return found == fields.end() || found->is_null() ? nullptr : &*found;
  };
  const auto* const blob_id = field("blob_id");
  const auto* const large = field("lfs_sha256");
  TreeEntry entry{.blob_id = blob_id != nullptr ? blob_id->get<std::string>() : ""};
  entry.digest = large != nullptr ? Digest::from_hex(Algorithm::sha256, large->get<std::string>())
                                  : Digest::from_hex(Algorithm::git_sha1, entry.blob_id);
  if (const auto* const xet = large != nullptr ? field("xet_hash") : nullptr;
      xet != nullptr && xet->is_string()) {
    entry.xet_hash = xet->get<std::string>();
  }
  const auto* const large_size = large != nullptr ? field("lfs_size") : nullptr;
  if (const auto* const size = large_size != nullptr ? large_size : field("size")) {
    if (!size->is_number_integer()) {
      throw InvalidMetadata(fmt::format("the size of {} is not a whole number", file));
    }
    entry.size = size->get<std::int64_t>();
  }
  if (file.empty() || !StorePath::parse(file, NameRules::posix)) {
    throw InvalidMetadata(fmt::format("it names a file outside its revision: {}", file));
  }
  return entry;
}

}  // namespace

std::optional<Tree> parse_tree(std::string bytes) {
  const JsonText text = first_json_object(std::move(bytes));
  if (text.has_trailing_bytes) {
    throw InvalidMetadata(about_stores::Plain::bytes_after_object);
  }
  try {
    const auto object = nlohmann::json::parse(text.object);
    if (object.at("format_version") != 1) {
      return std::nullopt;
    }
    Tree tree;
    for (const auto& [file, fields] :
         object.at("files").get_ref<const nlohmann::json::object_t&>()) {
      TreeEntry entry = tree_entry(file, fields);
      // A revision may have files that Windows cannot hold, and so never fetched.
      if (!kIsWindows || StorePath::parse(file)) {
        tree.emplace_hint(tree.end(), file, std::move(entry));
      }
    }
    return tree;
  } catch (const nlohmann::json::parse_error& error) {
    throw InvalidMetadata(about_stores::InvalidJson{error.byte});
  } catch (const nlohmann::json::exception&) {
    throw InvalidMetadata("it is not a list of a revision's files");
  }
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
      closed_.emplace(commit, ClosedTree{std::make_shared<const UnreadableFile>(file), error});
      builder.leave_uses_unknown();
    } else {
      builder.note_unreadable(path, error, model_);
    }
  }
  return std::nullopt;
}

const Tree* TreeDirectory::read_with(Builder& builder, const std::string& commit) {
  const auto [place, is_new] = trees_.try_emplace(commit);
  std::optional<Tree>& tree = place->second;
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
  Builder unheard(builder_.root(), builder_.stop());
  for (const platform::Entry& entry : unheard.list(directory_)) {
    const std::string commit = entry.name.substr(0, entry.name.find('.'));
    if (is_commit(commit) && entry.name.substr(commit.size()) == kSuffix) {
      read_with(unheard, commit);
    }
  }
}

void TreeDirectory::note_if_closed(const std::string& commit) {
  const auto closed = closed_.find(commit);
  if (closed != closed_.end() && closed->second.untold_error) {
    builder_.note_unreadable(path_of(commit), *closed->second.untold_error, model_);
    closed->second.untold_error.reset();
  }
}

std::shared_ptr<const UnreadableFile> TreeDirectory::closed_file(const std::string& commit) const {
  if (closed_.empty()) {
    return nullptr;
  }
  return (is_closed(commit) ? closed_.at(commit) : closed_.begin()->second).file;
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
