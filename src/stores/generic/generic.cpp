#include "stores/generic/generic.h"

#include "base/text.h"
#include "stores/builder.h"

namespace blobcheck::stores::generic {

std::optional<Digest> digest_in_path(std::string_view path) {
  std::string name = base_name(path);
  if (name.starts_with("sha256-") || name.starts_with("sha256:")) {
    name.erase(0, 7);
  } else if (name.size() == 62) {
    name.insert(0, base_name(parent_of(path)));
  }
  return Digest::from_hex(Algorithm::sha256, name);
}

Inventory read(const std::string& root, LeftOut& left_out) {
  Builder builder(root, "generic");
  std::vector<std::string> folders{""};
  while (!folders.empty()) {
    const std::string folder = std::move(folders.back());
    folders.pop_back();
    const std::vector<platform::Entry> entries = builder.list(folder);
    if (auto store = folder.empty() ? std::nullopt : store_at(builder.path_to(folder), &entries)) {
      left_out.stores.push_back(std::move(*store));
      continue;
    }
    for (const platform::Entry& entry : entries) {
      std::string path = join_path(folder, entry.name);
      if (entry.type == platform::FileType::folder) {
        folders.push_back(std::move(path));
      } else if (builder.is_folder(folder, entry)) {
        builder.note(FindingKind::stray, path, "it is a link to a folder, which is not followed");
        left_out.links.push_back(builder.path_to(path));
      } else if (const auto digest = digest_in_path(path)) {
        builder.blob(path, *digest);
      } else {
        builder.note(FindingKind::stray, path, "its name is not a digest, so it was not checked");
      }
    }
  }
  return std::move(builder).finish(false);
}

}  // namespace blobcheck::stores::generic
