#pragma once

#include <map>
#include <string>
#include <vector>

#include "domain/copy.h"
#include "stores/store.h"

// Which stores `copy` goes between, and what each kind of store needs for a model to be there.
namespace blobcheck::stores {

// The plan points into these inventories.
struct CopyEnds {
  const Inventory& source;
  const Inventory& wanted;  // The same, narrowed to the models that were asked for.
  const Inventory& destination;
  bool wants_everything = true;
  // What the destination's file system has.
  bool has_symlinks = true;
  bool has_colons = true;
  StopCondition stop;
  // These two are the route's.
  StorePath part;
  std::vector<Path> other_roots;
};

struct CopyRoute {
  Store source;
  Inventory listing;  // Of the source.
  Store destination;  // It need not exist.
  CopyPlan (*plan)(const CopyEnds& ends) = nullptr;
  StorePath part;                  // The file or directory of a --local-dir that was named.
  bool is_whole_directory = true;  // Else the user named one plain file.
  std::vector<Path> other_roots;   // Of all the routes, so of what a symlink's own route copies.
};

// More than one if a directory of plain files has symlinks to others. Throws Failure and Stopped.
std::vector<CopyRoute> find_copy_routes(const Path& source, const Path& destination,
                                        const StopCondition& stop);

// The rest is for the planners.

namespace ollama {
CopyPlan plan_copy(const CopyEnds& ends);
}
namespace huggingface {
CopyPlan plan_copy(const CopyEnds& ends);
}
namespace files {
CopyPlan plan_copy(const CopyEnds& ends);
}

template <typename File>
std::map<StorePath, const File*> by_path(const std::vector<File>& files) {
  std::map<StorePath, const File*> index;
  for (const File& file : files) {
    index.emplace(file.path, &file);
  }
  return index;
}

// Null if it has none.
template <typename Key, typename File>
const File* find_in(const std::map<Key, const File*>& index, const Key& key) {
  const auto found = index.find(key);
  return found == index.end() ? nullptr : found->second;
}

// A file that merely lacks a digest is none.
bool stands_in_way_of_copy(const Finding& finding);
std::vector<Finding> faults_of_model(const Inventory& inventory, const std::string& model);
// Throws Failure if a second walk could not list what the first could, and so may lack files.
void require_same_listing(const Inventory& first, const Inventory& second);
// In doubt it is one, so that its copy fails with the cause and it is not just left out.
bool may_be_regular_file(const Path& path);
// For model files that lie at the top of a store, and are no part of it.
void note_loose_models(const CopyEnds& ends, CopyPlan& plan);
bool is_invalid_metadata(const Inventory& inventory, const StorePath& path);

}  // namespace blobcheck::stores
