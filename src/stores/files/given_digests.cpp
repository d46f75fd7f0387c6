#include "stores/files/given_digests.h"

#include <algorithm>
#include <map>
#include <memory>
#include <span>
#include <utility>

#include "base/shell.h"
#include "base/units.h"
#include "platform/paths.h"
#include "platform/safe_path_walk.h"
#include "stores/files/algorithm_names.h"
#include "stores/files/files.h"
#include "stores/files/listed_files.h"
#include "stores/generic.h"

namespace blobcheck::stores::files {
namespace {

// A store's own rules say what its files should be, so other digests may judge but not change them.
void spare_files_of_stores(Inventory& inventory, const StopCondition& stop) {
  std::map<StorePath, bool> is_in_store;
  for (Blob& blob : inventory.blobs) {
    const Path path = inventory.path_to(blob.path);
    const auto [known, is_new] = is_in_store.try_emplace(blob.path.parent());
    if (is_new) {
      known->second = store_around(path.parent_path(), stop).has_value();
    }
    if (known->second ||
        generic::digest_in_name(path.parent_path().filename().string(), blob.path.name())) {
      blob.is_listed = false;
      inventory.read_only_reason =
          "the file belongs to a store, which has digests of its own; run blobcheck repair on "
          "that store";
    }
  }
}

// NAME.md5 may leave out its model's ending.
DirectoryContents list_and_its_namesakes(Builder& builder, const StorePath& list) {
  DirectoryContents contents;
  contents.files.emplace(list, FileType::regular);
  const std::string stem = list_name_of(list.name()).value_or(ListName()).stem;
  if (!stem.empty() && builder.is_absent(StorePath::parse_or_top(stem))) {
    for (const platform::Entry& entry : builder.list({})) {
      if (format_promised_by(entry.name) && entry.name.substr(0, entry.name.rfind('.')) == stem) {
        contents.files.emplace(StorePath(entry.name), entry.type);
      }
    }
  }
  return contents;
}

Inventory read_named_list(const Path& file, const ReadContext& reading) {
  Builder builder(file.parent_path(), std::string(kKind), reading);
  const StorePath list(file.filename().string());
  add_plain_files(builder, list_and_its_namesakes(builder, list), {.named_list = list});
  Inventory& inventory = builder.inventory();
  if (inventory.blobs.empty() && std::ranges::all_of(inventory.findings, [](const Finding& found) {
        return found.severity() == Severity::notice;
      })) {
    builder.note(FindingKind::no_store, list,
                 fmt::format("{} gives no digest that blobcheck can use for a file", file));
  }
  spare_files_of_stores(inventory, reading.stop);
  return std::move(builder).finish(false);
}

Inventory read_with_digest(const Path& file, const Digest& digest, const ReadContext& reading) {
  Builder builder(file.parent_path(), std::string(kKind), reading);
  const std::string name = file.filename().string();
  const StorePath path(name);
  builder.add_model(name).key = name;
  Blob& blob = builder.blob(path, digest);
  blob.format = format_promised_by(name);
  blob.uses = {
      {builder.add_referrer({.model = name, .path = path}), blob.format ? "model" : "file"}};
  blob.is_listed = true;
  blob.plain = std::make_shared<const PlainFile>(PlainFile{.source = PlainFile::Source::typed});
  builder.inventory().advice.damaged_plain_file = fmt::format(
      "See that the digest is that of this very file, and not of another version or quantisation. "
      "If it is, download the file again, or repair it from a backup: {} --from BACKUP.",
      shell_line({"blobcheck", "repair", file.string(), "--digest", digest.hex}));
  spare_files_of_stores(builder.inventory(), reading.stop);
  return std::move(builder).finish(false);
}

}  // namespace

bool begins_as_list(const Path& file) {
  try {
    if (!platform::is_regular_file(file)) {
      return false;
    }
    std::string head(16 * kKiB, '\0');
    head.resize(platform::open_guarded(file).read(std::as_writable_bytes(std::span(head)), 0));
    const ChecksumList list = parse_checksum_list(head);
    return list.foreign_lines > 0 ||
           std::ranges::any_of(list.lines, [](const ListLine& line) { return !line.name.empty(); });
  } catch (const Failure&) {
    return false;
  }
}

Store store_of_list(const Path& list) {
  return {.root = list.parent_path(),
          .real_root = platform::resolved_path(list.parent_path()),
          .read = std::bind_front(read_named_list, list),
          .named_list = list};
}

Store store_with_digest(const Path& file, const Digest& digest) {
  return {.root = file.parent_path(),
          .real_root = platform::resolved_path(file.parent_path()),
          .read = std::bind_front(read_with_digest, file, digest),
          .parts = {{file, file.filename().string()}}};
}

}  // namespace blobcheck::stores::files
