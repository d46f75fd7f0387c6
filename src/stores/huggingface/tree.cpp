#include "stores/huggingface/tree.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "model/text.h"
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

}  // namespace blobcheck::stores::huggingface
