#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "stores/store.h"

namespace blobcheck::stores {

// Where an application may keep its store on this machine. It need not exist.
struct Location {
  Path path;
  // False for what the application uses only under other settings, or for another user.
  bool is_default = true;
  // The variable or setting that names this directory, if one does. What it names should exist.
  std::string variable;
  Path named_parent;  // What that names, if the store is only made below it on first use.
  // The application uses no other, so even a directory that holds no store is a fault.
  bool is_exclusive = false;
  // A check of a directory above takes it for a store of its own only if it is hidden there.
  bool is_plain_cache = false;
  std::string kind;  // Set by usual_locations.h.
};

// Where the application's service is set to keep its store.
struct ServiceSetting {
  std::optional<Location> location;  // Nothing if it leaves that to the application's defaults.
  // Why it may use another store than its settings seem to give.
  std::optional<std::string> doubt;
  std::string service;
  std::string variable;  // By which the user can override it.
  std::map<std::string, std::string> proxy_variables;
};

// One kind of store. To add one, write its reader and list it in `known_kinds`. In the lists of
// names and directories, a name that ends in "*" stands for any that starts so.
struct StoreKind {
  template <typename Answer>
  using OfDirectory = std::function<Answer(const Path& directory, const StopCondition& stop)>;

  std::string name;
  // The top directory of such a store has an entry with one of these names.
  std::vector<std::string> signs;
  OfDirectory<bool> is_root;
  // It need not give its models their keys.
  std::function<Inventory(const Path& root, const ReadContext& reading)> read;
  ApplicationRules rules;
  // The directories that `read` goes through. Other stores are looked for only among their strays.
  std::vector<StorePath> own_directories;
  // Its directories whose files only look like blobs, and so must not be read as a generic store.
  std::vector<StorePath> lookalikes;
  // Where it lies within a directory that users would name for it.
  std::vector<StorePath> usual_names;

  // The rest may be unset.

  // Where it lies within a user's home.
  StorePath home_location;
  std::vector<StorePath> other_home_locations;
  // By the environment alone, most likely first. This touches no file.
  std::function<std::vector<Location>()> locations;
  // By the application's files of settings: the system's, and those in a user's home.
  std::function<std::vector<Location>()> locations_in_system_settings;
  std::function<std::vector<Location>(const Path& home)> locations_in_user_settings;
  // The setting in the home goes before all else, so a check reads it unasked.
  bool is_user_setting_in_force = false;
  // This does not touch the location.
  std::function<ServiceSetting()> setting_of_service;
  // Those of the system's service, for every store of this kind. This does not touch the home.
  std::function<std::map<std::string, std::string>()> proxy_variables;
  // The locations that running servers use. Slow: it looks at every process.
  std::function<std::vector<Path>(const StopCondition& stop)> locations_in_use;
  // Whether blobs lie where this kind keeps them, for a user who names the kind.
  OfDirectory<bool> has_blobs;
  // The name of the one model that this path in the store means, if it means one.
  std::function<std::optional<std::string>(const StorePath& path)> model_at;
  // As Store::part_at.
  std::function<std::optional<StorePath>(const Path& root, const StorePath& path)> part_at;
  // It has no marks, so a directory is one only in a usual location, or if the user names the kind.
  bool is_unmarked = false;
  // The directory above it may hold pointers to its blobs, under the names of model files.
  bool leaves_pointers = false;
};

namespace ollama {
StoreKind kind();
// For a blobs/ directory with Ollama's blobs in it and no manifest beside it.
std::string warning_of_pruning(const Path& blobs);
}  // namespace ollama

namespace huggingface {
StoreKind kind();  // The hub cache, and the directories that `hf download --local-dir` writes.
}

namespace oci {
StoreKind kind();  // An OCI image layout.
}

namespace registry {
StoreKind kind();  // What the CNCF Distribution registry keeps on a file system.
}

namespace table {
std::vector<StoreKind> kinds();  // Those that their paths alone describe.
}

// The first that recognises a directory takes it. Several may have one name.
const std::vector<StoreKind>& known_kinds();
// The first of that name, or null.
const StoreKind* kind_named(std::string_view name);

// What a command with no STORE looks for.
constexpr std::string_view kDefaultKind = "ollama";

}  // namespace blobcheck::stores
