#pragma once

#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "stores/kind.h"

// Where the owners of stores keep them on this machine. All paths are as `unresolved` gives them.
namespace blobcheck::stores {

// Absolute, but with any ".." left in, since to resolve one touches the place.
Path unresolved(const Path& path);

// One for each name: the default kind, and then the others by name.
std::vector<const StoreKind*> kinds_by_rank();

// This touches no file.
std::vector<Place> places_in_environment(const StoreKind& kind);
// This touches neither the places nor the user's home.
std::vector<Place> places_in_system_settings(const StoreKind& kind);
std::vector<Place> places_in_user_settings(const StoreKind& kind);

// None for a name that is no known kind's.
std::vector<Path> default_places(std::string_view kind);
std::vector<Place> every_usual_place();

// Answers for many directories, on any thread, and reads the owners' settings only once.
class PlacesBelow {
 public:
  // `kind` is empty for all kinds.
  explicit PlacesBelow(std::string kind) : kind_(std::move(kind)) {}

  // Any directory may be a home, or a copy of one.
  std::vector<Place> in(const Path& directory);

 private:
  // Each has its own lock, so that a home that hangs holds up no directory outside it.
  struct Source {
    std::vector<Place> (*ask)(const StoreKind&);
    std::mutex mutex;
    std::optional<std::vector<Place>> places;

    const std::vector<Place>& get();
  };

  const std::string kind_;
  Source environment_{places_in_environment};
  Source system_settings_{places_in_system_settings};
  Source user_settings_{places_in_user_settings};
};

}  // namespace blobcheck::stores
