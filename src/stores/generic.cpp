#include "stores/generic.h"

#include <algorithm>

#include "stores/builder.h"
#include "stores/model_files.h"

namespace blobcheck::stores::generic {
namespace {

// A symlink that leads to model files is a directory of them too.
void classify_symlinks(Builder& builder, LeftOut& left_out, files::DirectoryContents& contents) {
  Builder scratch(builder.root(), builder.stop());
  for (const StorePath& symlink : left_out.symlinks) {
    if (files::is_hidden(symlink) || contents.lies_in_store(symlink) ||
        contents.is_beside_models(symlink)) {
      continue;
    }
    if (std::ranges::any_of(scratch.list(symlink), [&](const platform::Entry& entry) {
          return !entry.name.starts_with('.') && is_model_file(scratch, symlink / entry.name);
        })) {
      contents.add_model_at(symlink);
    }
  }
  if (left_out.expects_models && left_out.stores.empty() && builder.inventory().blobs.empty()) {
    contents.directories_with_models.emplace();
  }
  std::ranges::copy_if(
      left_out.symlinks, std::back_inserter(left_out.symlinks_beside_models),
      [&](const StorePath& symlink) { return contents.is_beside_models(symlink); });
  left_out.unmounted_symlinks = contents.take_unmounted_symlinks();
}

template <typename VisitFile>
void walk_outside_stores(Builder& builder, LeftOut& left_out, files::DirectoryContents& contents,
                         const VisitFile& visit_file) {
  for (const Recognised& store : left_out.stores) {
    contents.add_store(builder, store);
  }
  std::vector<StorePath> directories{StorePath()};
  while (!directories.empty()) {
    const StorePath directory = std::move(directories.back());
    directories.pop_back();
    const std::vector<platform::Entry> entries = builder.list(directory);
    if (auto store = directory.is_top()
                         ? std::nullopt
                         : store_at(builder.path_to(directory), builder.stop(), &entries)) {
      contents.add_store(builder, *store);
      left_out.stores.push_back(std::move(*store));
      continue;
    }
    contents.add_listing(builder, directory, entries);
    for (const platform::Entry& entry : entries) {
      builder.stop_if_overdue();
      StorePath path = directory / entry.name;
      if (entry.type == FileType::directory) {
        directories.push_back(std::move(path));
      } else if (builder.is_directory(directory, entry)) {
        builder.note(FindingKind::stray, path,
                     "it is a symlink to a directory, and was not followed");
        left_out.symlinks.push_back(std::move(path));
      } else {
        visit_file(path);
      }
    }
  }
  classify_symlinks(builder, left_out, contents);
}

}  // namespace

std::optional<Digest> digest_in_name(std::string_view directory_name, std::string_view name) {
  if (name.starts_with("sha256-") || name.starts_with("sha256:")) {
    return Digest::from_hex(Algorithm::sha256, name.substr(7));
  }
  if (name.size() == 62) {
    return Digest::from_hex(Algorithm::sha256, std::string(directory_name).append(name));
  }
  return Digest::from_hex(Algorithm::sha256, name);
}

void add_blobs(Builder& builder, LeftOut& left_out, files::DirectoryContents& contents) {
  walk_outside_stores(builder, left_out, contents, [&](const StorePath& path) {
    if (const auto digest = digest_in_name(path.parent().name(), path.name())) {
      builder.blob(path, *digest);
    } else {
      builder.note(FindingKind::stray, path, "its name is not a digest, so it was not checked");
    }
  });
}

void find_left_out(const Path& directory, LeftOut& left_out, const StopCondition& stop) {
  Builder scratch(directory, stop);
  files::DirectoryContents contents;
  walk_outside_stores(scratch, left_out, contents, [](const StorePath& /*file*/) {});
  for (const Finding& finding : scratch.inventory().findings) {
    if (const StorePath path = StorePath::parse_or_top(finding.path);
        finding.kind == FindingKind::unreadable && !files::is_hidden(path)) {
      left_out.unreadable.push_back(path);
    }
  }
}

}  // namespace blobcheck::stores::generic
