#include "stores/copying.h"

#include <algorithm>

#include "base/text.h"
#include "base/units.h"
#include "platform/error.h"
#include "platform/paths.h"
#include "stores/catalogue.h"
#include "stores/files/directory_contents.h"
#include "stores/files/files.h"
#include "stores/generic.h"
#include "stores/huggingface/readers.h"
#include "stores/locate.h"
#include "stores/model_files.h"

namespace blobcheck::stores {
namespace {

// To its user, what `hf download --local-dir` wrote is a directory of plain files.
std::string kind_of_copy(const Inventory& source) {
  const bool is_download = source.kind == "huggingface" && huggingface::is_local_dir(source.root);
  return is_download || source.kind == generic::kKind ? std::string(files::kKind) : source.kind;
}

CopyRoute plain_route(const Path& directory, const StopCondition& stop) {
  Store store = known_store({directory, kind_named(files::kKind)});
  Inventory listing = store.read(stop);
  return {std::move(store), std::move(listing)};
}

// Weights may be in a format that blobcheck does not read. With none at all, the path is a mistake,
// such as a ~/.ollama that has only a private key.
void require_weights(const Path& directory, const StopCondition& stop) {
  Builder scratch(directory, stop);
  files::DirectoryContents contents{.keeps_every_file = true};
  files::walk_plain_directories(scratch, files::Reach::everywhere, contents);
  if (std::ranges::none_of(contents.files,
                           [](const auto& file) { return may_hold_weights(file.first.name()); })) {
    throw Failure(fmt::format("{} holds no models{}", directory,
                              contents.files.empty()
                                  ? ""
                                  : ". To copy its other files, run `blobcheck seal` on it first"));
  }
}

std::vector<CopyRoute> stores_to_copy(const Path& source, const StopCondition& stop) {
  std::vector<CopyRoute> routes;
  for (Store& store : find_stores({.paths = {source}}, stop)) {
    if (!store.named_list.empty()) {
      throw Failure(fmt::format("{} is a checksum list; give the directory that it is in", source));
    }
    Inventory listing = store.read(stop);
    if (listing.kind.empty() && !listing.findings.empty()) {
      if (store.root != source || !platform::is_directory(source) ||
          listing.findings.front().kind != FindingKind::no_store) {
        throw Failure(message_with_path(listing, listing.findings.front()));
      }
      require_weights(source, stop);
      routes.push_back(plain_route(source, stop));
    } else if (!listing.is_empty()) {
      routes.push_back({std::move(store), std::move(listing)});
    }
  }
  // Such as the .git of a clone, whose files are copied.
  const auto is_hidden = [&](const CopyRoute& route) {
    return files::is_hidden(StorePath::within(source, route.source.root).value_or(StorePath()));
  };
  const auto is_plain_below = [&](const CopyRoute& route) {
    return kind_of_copy(route.listing) == files::kKind &&
           !StorePath::within(source, route.source.root).value_or(StorePath()).is_top();
  };
  if (!std::ranges::all_of(routes, is_hidden)) {
    std::erase_if(routes, is_hidden);
    // The files beside them are no models, but were asked for all the same.
    if (std::ranges::all_of(routes, is_plain_below)) {
      routes.insert(routes.begin(), plain_route(source, stop));
    }
  }
  if (routes.empty()) {
    throw Failure(fmt::format("{} holds no models", source));
  }
  return routes;
}

std::vector<std::string> model_files_in(const Path& directory, const StopCondition& stop) {
  Builder scratch(directory, stop);
  std::vector<std::string> names;
  for (const platform::Entry& entry : scratch.list({})) {
    if (entry.type != FileType::directory && format_promised_by(entry.name) &&
        is_model_file(scratch, StorePath(entry.name))) {
      names.push_back(entry.name);
    }
  }
  return names;
}

// Throws where it cannot find out.
bool names_directory(const Path& path) {
  const auto info = platform::info_of(path);
  return info && info->type == FileType::directory;
}

// A symlink may be what was named, so only its directory is resolved.
StorePath part_named(const Store& download, const Path& source) {
  const Path real = names_directory(source)
                        ? platform::resolved_path(source)
                        : platform::resolved_path(source.parent_path()) / source.filename();
  return StorePath::within(download.real_root, real).value_or(StorePath());
}

Store store_to_copy_into(const Path& directory, const std::string& kind,
                         const StopCondition& stop) {
  const auto info = platform::info_of(directory);
  if (info ? info->type != FileType::directory : platform::link_target(directory).has_value()) {
    throw Failure(fmt::format("{} is not a directory", directory));
  }
  const auto other_kind = [&](const Path& root, const std::string& found) {
    return Failure(fmt::format(
        "{} is a store of the kind {}, and the source is of the kind {}; give another directory",
        root, found, kind));
  };
  if (const auto around = store_around(directory, stop)) {
    if (around->root != platform::resolved_path(directory)) {
      throw Failure(fmt::format("{} is inside the store {}; give that, or a directory outside it",
                                directory, around->root));
    }
    if (around->kind->name != kind || huggingface::is_local_dir(directory)) {
      throw other_kind(directory, around->kind->name == kind ? "--local-dir" : around->kind->name);
    }
  } else if (info && kind != files::kKind) {
    // As ~/.ollama means ~/.ollama/models.
    if (const auto below = recognise(directory, kind, stop); !below.empty()) {
      return known_store(below.front());
    }
    if (!model_files_in(directory, stop).empty()) {
      throw other_kind(directory, std::string(files::kKind));
    }
  }
  return known_store({directory, kind_named(kind)});
}

}  // namespace

std::vector<CopyRoute> find_copy_routes(const Path& source, const Path& destination,
                                        const StopCondition& stop) {
  std::vector<CopyRoute> routes = stores_to_copy(source, stop);
  for (CopyRoute& route : routes) {
    const std::string kind = kind_of_copy(route.listing);
    if (kind != files::kKind && routes.size() > 1) {
      throw Failure(fmt::format("{} holds several stores; copy each by its own path, such as {}",
                                source, route.source.root));
    }
    StorePath below;
    if (kind == files::kKind) {
      route.plan = files::plan_copy;
      below = StorePath::within(source, route.source.root).value_or(StorePath());
      route.is_whole_directory = names_directory(source);
      if (route.listing.kind == "huggingface" && below.is_top()) {
        route.part = part_named(route.source, source);
      }
      for (const CopyRoute& other : routes) {
        route.other_roots.push_back(other.source.root);
      }
    } else if (kind == "ollama") {
      route.plan = ollama::plan_copy;
    } else if (kind == "huggingface") {
      route.plan = huggingface::plan_copy;
    } else {
      throw Failure(
          fmt::format("{} is a store of the kind {}, and only Ollama's stores, Hugging Face caches "
                      "and directories of model files can be copied",
                      route.source.root, kind));
    }
    route.destination =
        store_to_copy_into(below.is_top() ? destination : below.under(destination), kind, stop);
  }
  return routes;
}

bool stands_in_way_of_copy(const Finding& finding) {
  return finding.severity() != Severity::notice && finding.kind != FindingKind::no_digest;
}

std::vector<Finding> faults_of_model(const Inventory& inventory, const std::string& model) {
  std::vector<Finding> faults;
  std::ranges::copy_if(inventory.findings, std::back_inserter(faults), [&](const Finding& finding) {
    return stands_in_way_of_copy(finding) && std::ranges::count(finding.models, model) > 0;
  });
  return faults;
}

void require_same_listing(const Inventory& first, const Inventory& second) {
  for (const Finding& finding : second.findings) {
    if (stands_in_way_of_copy(finding) &&
        std::ranges::count(first.findings, finding.path, &Finding::path) == 0) {
      throw Failure(message_with_path(first, finding));
    }
  }
}

bool may_be_regular_file(const Path& path) {
  try {
    const auto info = platform::info_of(path);
    return info && info->type == FileType::regular;
  } catch (const platform::Error&) {
    return true;
  }
}

void note_loose_models(const CopyEnds& ends, CopyPlan& plan) {
  if (!ends.wants_everything) {
    return;
  }
  if (const auto names = model_files_in(ends.source.root, ends.stop); !names.empty()) {
    plan.notes.push_back(
        fmt::format("Left out as no part of the store: {}. Copy such a file by its own path.",
                    some_of(names, 5)));
  }
}

bool is_invalid_metadata(const Inventory& inventory, const StorePath& path) {
  return std::ranges::any_of(inventory.findings, [&](const Finding& finding) {
    return finding.kind == FindingKind::manifest_invalid && finding.path == path.text();
  });
}

}  // namespace blobcheck::stores
