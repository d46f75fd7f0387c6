#pragma once

#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "stores/kind.h"

// Where applications keep their stores on this machine. All paths are as `unresolved` gives them.
namespace blobcheck::stores {

// Absolute, but with any ".." left in, since to resolve one touches the location.
Path unresolved(const Path& path);

// One for each name: the default kind, and then the others by name.
std::vector<const StoreKind*> kinds_by_rank();

// This touches no file.
std::vector<Location> locations_in_environment(const StoreKind& kind);
// This touches neither the locations nor the user's home.
std::vector<Location> locations_in_system_settings(const StoreKind& kind);
std::vector<Location> locations_in_user_settings(const StoreKind& kind);

// None for a name that is no known kind's.
std::vector<Path> default_locations(std::string_view kind);
std::vector<Location> every_usual_location();

// Answers for many directories, on any thread, and reads the applications' settings only once.
class LocationsBelow {
 public:
  // `kind` is empty for all kinds.
  explicit LocationsBelow(std::string kind) : kind_(std::move(kind)) {}

  // Any directory may be a home, or a copy of one.
  std::vector<Location> in(const Path& directory);

 private:
  // Each has its own lock, so that a home that hangs holds up no directory outside it.
  struct Source {
    std::vector<Location> (*ask)(const StoreKind&);
    std::mutex mutex;
    std::optional<std::vector<Location>> locations;

    const std::vector<Location>& get();
  };

  const std::string kind_;
  Source environment_{locations_in_environment};
  Source system_settings_{locations_in_system_settings};
  Source user_settings_{locations_in_user_settings};
};

}  // namespace blobcheck::stores
