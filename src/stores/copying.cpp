#include "stores/copying.h"

#include <algorithm>

#include "platform/paths.h"
#include "stores/catalogue.h"
#include "stores/files/directory_contents.h"
#include "stores/files/files.h"
#include "stores/huggingface/readers.h"
#include "stores/locate.h"
#include "stores/model_files.h"

namespace blobcheck::stores {
namespace {

// To its user, what `hf download --local-dir` wrote is a directory of plain files.
std::string kind_of_copy(const Inventory& source) {
  const bool is_download = source.kind == "huggingface" && huggingface::is_local_dir(source.root);
  return is_download ? std::string(files::kKind) : source.kind;
}

std::vector<CopyRoute> stores_to_copy(const Path& source, const StopCondition& stop) {
  std::vector<CopyRoute> routes;
  for (Store& store : find_stores({.paths = {source}}, stop)) {
    Inventory listing = store.read(stop);
    if (listing.kind.empty() && !listing.findings.empty()) {
      throw Failure(fmt::format("{}: {}", store.root, listing.findings.front().message));
    }
    if (!listing.is_empty()) {
      routes.push_back({std::move(store), std::move(listing)});
    }
  }
  // Such as the .git of a clone, whose files are copied.
  const auto is_hidden = [&](const CopyRoute& route) {
    return files::is_hidden(StorePath::within(source, route.source.root).value_or(StorePath()));
  };
  if (!std::ranges::all_of(routes, is_hidden)) {
    std::erase_if(routes, is_hidden);
  }
  if (routes.empty()) {
    throw Failure(fmt::format("{} holds no models", source));
  }
  return routes;
}

bool has_model_files(const Path& directory, const StopCondition& stop) {
  Builder scratch(directory, stop);
  return std::ranges::any_of(scratch.list({}), [&](const platform::Entry& entry) {
    return entry.type != FileType::directory && format_promised_by(entry.name) &&
           is_model_file(scratch, StorePath(entry.name));
  });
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
    if (has_model_files(directory, stop)) {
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
      throw Failure(fmt::format("{}: {}", first.path_to(StorePath::parse_or_top(finding.path)),
                                finding.message));
    }
  }
}

bool is_invalid_metadata(const Inventory& inventory, const StorePath& path) {
  return std::ranges::any_of(inventory.findings, [&](const Finding& finding) {
    return finding.kind == FindingKind::manifest_invalid && finding.path == path.text();
  });
}

}  // namespace blobcheck::stores
