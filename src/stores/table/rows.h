#pragma once

#include <string_view>
#include <vector>

#include "domain/step.h"
#include "stores/pattern.h"

namespace blobcheck::stores::table {

// A kind of store whose blobs its paths alone describe.
struct Row {
  std::string_view kind;
  // Patterns that must all match for a directory to be such a store.
  std::vector<std::string_view> markers;
  // Where the store lies within a directory that users would name for it.
  StorePath nested_in_directory;
  std::vector<BlobPattern> blobs;
  // Directories whose files only look like blobs.
  std::vector<StorePath> lookalikes;
  bool names_are_certain = true;
  // Empty if a damaged blob may be moved.
  Message read_only_reason;
  Message quarantine_warning;
  // In a command, {} is the store's path.
  std::vector<Step> next_steps;
  // Where it lies within a user's home.
  StorePath home_place;
  // Its other places. One may start with a $VARIABLE, and counts only if that is set.
  std::vector<std::string_view> places;
  // Directories of the owner's that hold neither blobs nor other stores, and may be huge.
  std::vector<StorePath> other_directories;
  bool leaves_pointers = false;
  // Adds the models and their uses, if the store has manifests, once its blobs are added.
  void (*read_models)(Builder&) = nullptr;
  std::string (*model_key)(std::string_view name) = nullptr;
};

const std::vector<Row>& rows();

}  // namespace blobcheck::stores::table
