#pragma once

#include <map>
#include <vector>

#include "engine/engine.h"
#include "origin/identity.h"
#include "origin/lookups.h"
#include "origin/options.h"
#include "stores/origins/origins.h"

namespace blobcheck::origin {

using stores::origins::Lead;

// Finds out what the files of one store are to their publishers. Announce all files, hash them, and
// then identify each. Only `note_digest` is for other threads. All of it may throw Stopped.
class Identifier {
 public:
  Identifier(const Inventory& inventory, Options options, engine::Engine& engine);

  // Begins to ask for the listings that may have this file.
  void announce(const StorePath& path, const std::vector<Use>& uses, const PlainFile* plain);

  // Begins to ask for a model by its hash, if nothing else says where it came from.
  void note_digest(const LocalFile& file);

  // The other files of the store's directory that those listings have.
  std::vector<StorePath> other_published_files();

  // An absent or blank file is given the commit of its neighbours, so those should come first.
  Identity identify(const LocalFile& file);

  // "Asked huggingface.co about ...", or nothing.
  [[nodiscard]] std::string hosts_note() const;
  [[nodiscard]] std::uint64_t bytes_fetched() const { return lookups_.api().bytes_fetched(); }

 private:
  class Search;

  [[nodiscard]] bool sends_hash(const LocalFile& file) const;

  const Path root_;
  const Options options_;
  engine::Engine& engine_;
  stores::origins::OriginFinder finder_;
  std::map<StorePath, std::vector<Lead>> leads_;
  std::map<std::string, Lead> projects_;
  std::map<StorePath, Provenance> older_commits_;  // By directory.
  Lookups lookups_;                                // Last, since its thread uses the others.
};

}  // namespace blobcheck::origin
