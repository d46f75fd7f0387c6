#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/stop_condition.h"
#include "base/text.h"
#include "base/thread_pool.h"
#include "domain/inventory.h"

namespace blobcheck::stores {

// Something near a store that a run might skip.
struct SkippedPath {
  enum class What : std::uint8_t {
    store,
    digest_named_files,  // The directory that holds them.
    model_file,
    symlink,  // To a directory, or to nothing where a store is expected.
    unreadable_directory,
    absent_location,    // One that a variable names.
    unfinished_search,  // The directory at which it began.
  };

  What what = What::store;
  Path path;
  std::string kind;      // Of a store.
  std::string variable;  // Of an absent location.
  // Whether this run would have covered it with Selection::all.
  bool checking_all_would_help = false;
};

// The little that only a store's kind can answer once the store is read.
struct ApplicationRules {
  // Equal for every spelling of one model's name.
  std::function<std::string(std::string_view name)> model_key = [](std::string_view name) {
    return std::string(name);
  };
  // The revision that a model's name asks for. Empty for all of them.
  std::function<std::string(std::string_view name)> revision_in = [](std::string_view) {
    return std::string();
  };
  // What the ETag that an origin gives for a file proves, if anything.
  std::function<std::optional<Digest>(std::string_view etag)> digest_of_etag =
      [](std::string_view) { return std::nullopt; };
  // Whether these bytes may be written to a manifest's alias.
  std::function<bool(std::string_view bytes)> reads_as_manifest = [](std::string_view) {
    return false;
  };
  // HTTPS_PROXY, HTTP_PROXY and NO_PROXY, by those names, as the application's service has them.
  std::map<std::string, std::string> proxy_variables;
};

// A path that the user named for a store, and that means one model of it.
struct NamedPart {
  Path path;
  std::string model;
};

// Bytes to be taken for those of files of metadata, to see what the store would be with them.
using Substitutes = std::map<StorePath, std::string>;

struct ReadContext {
  ReadContext(StopCondition until = {}, Substitutes instead = {})
      : stop(std::move(until)), substitutes(std::move(instead)) {}

  StopCondition stop;
  Substitutes substitutes;

  // The rest may be unset.
  std::vector<Path> records_elsewhere;  // The file records that `protect --to` kept.

  // It is called with each directory that is listed and the names in it, from one thread at a time.
  std::function<void(const Path& directory, const std::vector<std::string>& names)> on_listed;
  bool must_list_anew = false;  // Though the search for the store has just listed it.
  Threads threads;
  // A reader may leave out any other model, or give only its name, if it shares no blob with these.
  // It then does not know every use.
  std::function<bool(const std::string& model)> is_wanted;
  // Parts that Store::part_at gave. The reader then sees only these, and the blobs that they use.
  std::vector<StorePath> only;
};

// One store, or a path that holds none. This is all of stores/ that verify/ and repair/ see. Its
// functions own what they use, and may be called from any thread.
struct Store {
  Path root;
  Path real_root;  // With symlinks resolved.
  // Reads it afresh. Throws Stopped once the condition is overdue, and nothing else.
  std::function<Inventory(const ReadContext&)> read;
  ApplicationRules rules;
  // May be unset. It ends with an unfinished search once the condition is overdue.
  std::function<std::vector<SkippedPath>(const StopCondition&)> find_skipped;
  std::vector<NamedPart> parts;  // None for the whole store.
  // The user named the directory for other stores, so this one counts only if it holds something.
  bool is_optional = false;
  // May be unset. The file or directory that holds this path and can be read without the rest of
  // the store, if there is one.
  std::function<std::optional<StorePath>(const StorePath& path)> part_at;
  // The checksum list that the user named. The store is then only the files in that.
  Path named_list;

  [[nodiscard]] bool is_whole() const { return parts.empty() && named_list.empty(); }
  [[nodiscard]] std::vector<std::string> models_named() const {
    std::vector<std::string> names;
    for (const NamedPart& part : parts) {
      names.push_back(part.model);
    }
    sort_unique(names);
    return names;
  }
};

}  // namespace blobcheck::stores
