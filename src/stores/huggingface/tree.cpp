#include "stores/huggingface/tree.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "base/units.h"
#include "stores/huggingface/hub.h"
#include "stores/json_text.h"

namespace blobcheck::stores::huggingface {
namespace {

TreeEntry tree_entry(const std::string& file, const nlohmann::json& fields) {
  const auto is_set = [&](const char* key) {
    return fields.contains(key) && !fields.at(key).is_null();
  };
  const bool is_large = is_set("lfs_sha256");
  TreeEntry entry{.blob_id = is_set("blob_id") ? fields.at("blob_id").get<std::string>() : ""};
  entry.digest =
      is_large ? Digest::from_hex(Algorithm::sha256, fields.at("lfs_sha256").get<std::string>())
               : Digest::from_hex(Algorithm::git_sha1, entry.blob_id);
  if (is_large && is_set("xet_hash") && fields.at("xet_hash").is_string()) {
    entry.xet_hash = fields.at("xet_hash").get<std::string>();
  }
  if (const char* const key = is_large && is_set("lfs_size") ? "lfs_size" : "size"; is_set(key)) {
    if (!fields.at(key).is_number_integer()) {
      throw InvalidMetadata(fmt::format("the size of {} is not a whole number", file));
    }
    entry.size = fields.at(key).get<std::int64_t>();
  }
  if (!stays_inside(file)) {
    throw InvalidMetadata(fmt::format("it names a file outside its revision: {}", file));
  }
  return entry;
}

// Nothing if there is no such file, or it got a finding.
std::optional<Tree> read_tree(Builder& builder, const std::string& path, const std::string& model) {
  auto bytes = builder.read_metadata(path, model);
  if (!bytes) {
    return std::nullopt;
  }
  try {
    auto tree = parse_tree(std::move(*bytes));
    if (!tree) {
      builder.note(FindingKind::stray, path, "it is in a newer format, and was not used", model);
    }
    return tree;
  } catch (const InvalidMetadata& error) {
    builder.note_invalid(path, error.what(), model);
    return std::nullopt;
  }
}

}  // namespace

std::optional<Tree> parse_tree(std::string bytes) {
  const JsonText text = first_json_object(std::move(bytes));
  if (text.has_trailing_bytes) {
    throw InvalidMetadata("there are bytes after its JSON object");
  }
  try {
    const auto object = nlohmann::json::parse(text.object);
    if (object.at("format_version") != 1) {
      return std::nullopt;
    }
    Tree tree;
    for (const auto& [file, fields] :
         object.at("files").get_ref<const nlohmann::json::object_t&>()) {
      tree.emplace(file, tree_entry(file, fields));
    }
    return tree;
  } catch (const nlohmann::json::parse_error& error) {
    throw InvalidMetadata(fmt::format("it is not valid JSON at byte {}", error.byte));
  } catch (const nlohmann::json::exception&) {
    throw InvalidMetadata("it is not a list of a revision's files");
  }
}

std::string TreeFolder::path_of(const std::string& commit) const {
  return fmt::format("{}/{}.json", folder_, commit);
}

const Tree* TreeFolder::read(const std::string& commit) {
  return read_with(builder_, commit);
}

const Tree* TreeFolder::read_with(Builder& builder, const std::string& commit) {
  const auto [place, is_new] = trees_.try_emplace(commit);
  std::optional<Tree>& tree = place->second;
  if (!is_new) {
    return tree ? &*tree : nullptr;
  }
  std::vector<Finding>& findings = builder.inventory().findings;
  const std::size_t findings_before = findings.size();
  tree = read_tree(builder, path_of(commit), model_);
  if (findings.size() > findings_before && findings.back().errno_name == "EACCES") {
    closed_.emplace(commit, std::move(findings.back()));
    findings.pop_back();
  }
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

void TreeFolder::read_the_rest() {
  constexpr std::string_view kSuffix = ".json";
  Builder unheard(builder_.inventory().root, {});
  for (const platform::Entry& entry : unheard.list(folder_)) {
    const std::string commit = entry.name.substr(0, entry.name.find('.'));
    if (is_commit(commit) && entry.name.substr(commit.size()) == kSuffix) {
      read_with(unheard, commit);
    }
  }
}

void TreeFolder::note_if_closed(const std::string& commit) {
  if (const auto closed = closed_.find(commit); closed != closed_.end() && closed->second) {
    builder_.inventory().findings.push_back(std::move(*closed->second));
    closed->second.reset();
  }
}

std::string TreeFolder::closed_path(const std::string& commit) const {
  if (closed_.empty()) {
    return {};
  }
  return path_of(is_closed(commit) ? commit : closed_.begin()->first);
}

bool may_be_another_hash(const Digest& etag, const std::string& path) {
  constexpr std::uint64_t kLargestFileInGit = 10 * kMiB;  // The hub takes no larger one.
  if (etag.algorithm == Algorithm::sha256) {
    return true;
  }
  const auto info = platform::info_if_known(path);
  return info && info->size() > kLargestFileInGit;
}

}  // namespace blobcheck::stores::huggingface
