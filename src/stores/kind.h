#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "domain/messages/stores.h"
#include "stores/store.h"

namespace blobcheck::stores {

// Where an owner may keep its store on this machine. It need not exist.
struct Place {
  Path path;
  // False for what the owner uses only under other settings, or for another user.
  bool is_default = true;
  // The variable or setting that names this directory, if one does. What it names should exist.
  std::string variable;
  Path named_parent;  // What that names, if the store is only made below it on first use.
  // The owner uses no other, so even a directory that holds no store is a fault.
  bool is_the_only_one = false;
  std::string kind;  // Left to usual_places.h.
};

// Where the owner's service is set to keep its store.
struct ServiceSetting {
  std::optional<Place> place;  // Nothing if it leaves that to the owner's defaults.
  std::optional<about_stores::ServiceDoubt> doubt;
  std::string service;
  std::string variable;  // By which the user can say it in the service's stead.
  std::map<std::string, std::string> proxy_variables;
};

// One kind of store. To add one, write its reader and list it in kind.cpp. In the lists of names
// and directories, a name that ends in "*" stands for any that starts so.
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
  StorePath home_place;
  // By the environment alone, most likely first. This touches no file.
  std::function<std::vector<Place>()> places;
  // By the owner's files of settings: the system's, and those in a user's home.
  std::function<std::vector<Place>()> places_in_system_settings;
  std::function<std::vector<Place>(const Path& home)> places_in_user_settings;
  // The setting in the home goes before all else, so a check reads it unasked.
  bool is_user_setting_in_force = false;
  // This does not touch the place.
  std::function<ServiceSetting()> setting_of_service;
  // Those of the system's service, for every store of this kind. This does not touch the home.
  std::function<std::map<std::string, std::string>()> proxy_variables;
  // The places that running owners were told to use. Slow: it looks at every process.
  std::function<std::vector<Path>(const StopCondition& stop)> places_in_use;
  // Whether blobs lie where this kind keeps them, for a user who names the kind.
  OfDirectory<bool> has_blobs;
  // The name of the one model that this path in the store means, if it means one.
  std::function<std::optional<std::string>(const StorePath& path)> model_at;
  // It has no marks, so a directory is one only in a usual place, or if the user names the kind.
  bool is_unmarked = false;
  // The directory above it may hold pointers to its blobs, under the names of model files.
  bool leaves_pointers = false;
};

// The first that recognises a directory takes it. Several may have one name.
const std::vector<StoreKind>& known_kinds();
// The first of that name, or null.
const StoreKind* kind_named(std::string_view name);

// What a command with no STORE looks for.
constexpr std::string_view kDefaultKind = "ollama";

}  // namespace blobcheck::stores
