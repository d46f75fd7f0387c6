#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "domain/inventory.h"

namespace blobcheck::stores {

// Where the owners of one kind of store keep it on this machine. These need not exist.
struct Places {
  std::vector<std::string> defaults;  // What the owner would use now, most likely first.
  std::vector<std::string> others;    // What it uses under other settings, or for another user.
  bool is_chosen = false;             // A variable names the first default, so it should exist.
};

// One kind of store. To add one, write its reader and list it in kind.cpp. In the lists of names
// and paths, a part that ends in "*" stands for any that starts so.
struct StoreKind {
  std::string name;
  // The top folder of such a store has an entry with one of these names.
  std::vector<std::string> signs;
  std::function<bool(const std::string& folder)> is_root;
  std::function<Inventory(const std::string& root)> read;
  // The folders that `read` goes through, and in which no other store is looked for.
  std::vector<std::string> own_folders;
  // Its folders whose files only look like blobs, and so must not be read as a generic store.
  std::vector<std::string> lookalikes;
  // Where it lies within a folder that users would name for it.
  std::vector<std::string> usual_names;
  // Where it lies within a user's home.
  std::string home_place;
  std::function<Places()> places = [] { return Places(); };
  // The places that running owners were told to use. Slow, so asked only when a store is empty.
  std::function<std::vector<std::string>()> places_in_use = [] {
    return std::vector<std::string>();
  };
  // Whether blobs lie where this kind keeps them, for a user who names the kind. May be unset.
  std::function<bool(const std::string& folder)> has_blobs;
};

// The first that recognises a folder takes it.
const std::vector<StoreKind>& known_kinds();

// What a command with no STORE looks for.
constexpr std::string_view kDefaultKind = "ollama";

// As absolute paths. None for a name that is no known kind's.
Places places_of(std::string_view kind);

}  // namespace blobcheck::stores
