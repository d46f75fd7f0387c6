#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

#include "stores/recognition.h"

// Looks for what a run might pass over, so that its report can name that.
namespace blobcheck::stores {

struct Sighting {
  enum class What : std::uint8_t {
    store,
    digest_named_files,  // The folder that holds them.
    link,                // To a folder, or to nothing where a store is expected.
    closed_folder,
    unfinished_search,  // The folder at which it began.
  };

  What what = What::store;
  std::string path;
  std::string kind;  // Of a store.
  bool is_in_usual_place = false;
};

// A store may share its folder with a whole disk of other files, and a check must not wait for
// that.
struct SearchLimits {
  std::size_t folders = 10'000;
  std::chrono::nanoseconds time = std::chrono::seconds(2);
};

// All that lies below `top`, nearest first. `top.kind` is null unless it is a store. No link is
// followed, and no store's own folders are entered.
std::vector<Sighting> search_below(const Recognised& top, const SearchLimits& limits = {});

// The stores that a link to a folder leads to, or else the link itself.
std::vector<Sighting> look_through_link(const std::string& link);

// The stores in the folder above `root`, and in the folders beside it.
std::vector<Sighting> search_around(const std::string& root);

// What is in a place where an owner may keep a store of this kind.
std::vector<Sighting> look_in_place(const std::string& place, const std::string& kind);

}  // namespace blobcheck::stores
