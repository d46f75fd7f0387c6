#include "stores/generic/generic.h"

#include "domain/messages/stores.h"
#include "stores/builder.h"

namespace blobcheck::stores::generic {

std::optional<Digest> digest_in_name(std::string_view folder_name, std::string_view name) {
  if (name.starts_with("sha256-") || name.starts_with("sha256:")) {
    return Digest::from_hex(Algorithm::sha256, name.substr(7));
  }
  if (name.size() == 62) {
    return Digest::from_hex(Algorithm::sha256, std::string(folder_name).append(name));
  }
  return Digest::from_hex(Algorithm::sha256, name);
}

void add_blobs(Builder& builder, LeftOut& left_out, files::FolderContents& contents) {
  std::vector<StorePath> folders{StorePath()};
  while (!folders.empty()) {
    const StorePath folder = std::move(folders.back());
    folders.pop_back();
    const std::vector<platform::Entry> entries = builder.list(folder);
    if (auto store = folder.is_top()
                         ? std::nullopt
                         : store_at(builder.path_to(folder), builder.stop(), &entries)) {
      contents.add_store(builder, *store);
      left_out.stores.push_back(std::move(*store));
      continue;
    }
    contents.add_listing(builder, folder, entries);
    const std::string folder_name = folder.name();
    for (const platform::Entry& entry : entries) {
      builder.stop_if_overdue();
      StorePath path = folder / entry.name;
      if (entry.type == FileType::folder) {
        folders.push_back(std::move(path));
      } else if (builder.is_folder(folder, entry)) {
        builder.note(FindingKind::stray, path, about_stores::Plain::link_to_folder);
        left_out.links.push_back(builder.path_to(path));
      } else if (const auto digest = digest_in_name(folder_name, entry.name)) {
        builder.blob(path, *digest);
      } else {
        builder.note(FindingKind::stray, path, about_stores::Plain::name_is_no_digest);
      }
    }
  }
}

}  // namespace blobcheck::stores::generic
