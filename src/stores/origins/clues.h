#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "stores/origins/origins.h"

// The kinds of evidence. origins.cpp has their table.
namespace blobcheck::stores::origins {

// The file whose origin is wanted. It may be absent.
struct Sought {
  const StorePath& path;
  const std::vector<Use>& uses;
  const PlainFile* plain;  // May be null.
  Path as_given;           // Below the store's root.
  Path real;               // With the symlinks among its directories resolved.
};

// It may keep what it has read. What cannot be read or understood is no lead.
using Clue = std::function<std::vector<Lead>(const Sought&)>;

// The inventory outlives the clue.
Clue clue_of_records(const Inventory& inventory);
Clue clue_of_sidecars(const Inventory& inventory);
Clue clue_of_download_jobs(const Inventory& inventory);
Clue clue_of_snapshots(const Inventory& inventory);
Clue clue_of_download_marks(const Inventory& inventory);
Clue clue_of_git_remotes(const Inventory& inventory);
Clue clue_of_lm_studio_paths(const Inventory& inventory);

// These take any bytes, and give the most telling URL first. A URL may hold a secret.
std::vector<std::string> urls_in_zone_identifier(std::string_view bytes);
std::vector<std::string> urls_in_where_froms(std::string_view bytes);
std::vector<std::string> remotes_in_git_config(std::string_view bytes);

}  // namespace blobcheck::stores::origins
