#include <algorithm>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "domain/step.h"
#include "platform/process.h"
#include "stores/kind.h"
#include "stores/model_runner/model_runner.h"
#include "stores/pattern.h"

namespace blobcheck::stores::table {
namespace {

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
  std::string read_only_reason;
  StoreAdvice advice;  // In a command, {} is the store's path.

  // Where it lies within a user's home.
  StorePath home_location;
  // Its other locations. One may start with a $VARIABLE, and counts only if that is set.
  std::vector<std::string_view> locations;
  // Directories of the application's that hold neither blobs nor other stores, and may be huge.
  std::vector<StorePath> other_directories;
  bool leaves_pointers = false;
  // Adds the models and their uses, if the store has manifests, once its blobs are added.
  void (*read_models)(Builder&) = nullptr;
  std::string (*model_key)(std::string_view name) = nullptr;
};

constexpr Algorithm kSha256 = Algorithm::sha256;

// The same kind of store, named by a directory further in.
Row seen_from_inside(Row row, std::vector<std::string_view> markers,
                     std::vector<BlobPattern> blobs) {
  row.markers = std::move(markers);
  row.blobs = std::move(blobs);
  return row;
}

Row git_lfs() {
  return {
      .kind = "git-lfs",
      .markers = {"lfs/objects"},
      .nested_in_directory = ".git",
      .blobs = {{"lfs/objects/*/*/#", kSha256}},
      .lookalikes = {"lfs/bad", "lfs/tmp", "lfs/incomplete"},
      .advice = {.after_quarantine =
                     "An object that was never pushed cannot be fetched again. Do not purge the "
                     "quarantine before the fetch has succeeded.",
                 .refetch = {{Step::Purpose::refetch,
                              {"git", "-C", "{}", "lfs", "fetch", "--all"},
                              "Fetch the objects again:"}}},
      .leaves_pointers = true,
  };
}

Row npm() {
  return {
      .kind = "npm",
      .markers = {"_cacache/content-v2"},
      .blobs = {{"_cacache/content-v2/sha512/#/#/#", Algorithm::sha512},
                {"_cacache/content-v2/sha256/#/#/#", kSha256},
                {"_cacache/content-v2/sha1/#/#/#", std::nullopt}},
      .lookalikes = {"_cacache/index-v5"},
      .advice = {.refetch = {{Step::Purpose::refetch,
                              {"npm", "cache", "verify", "--cache", "{}"},
                              "Drop the entries that lost their content; the next install fetches "
                              "them again:"}}},
      .home_location = ".npm",
      .locations = {"$npm_config_cache", "$NPM_CONFIG_CACHE", "$LOCALAPPDATA/npm-cache"},
      .other_directories = {"_npx"},
  };
}

Row bazel() {
  return {
      .kind = "bazel",
      .markers = {"cas", "ac"},
      .blobs = {{"cas/*/#", kSha256}},
      .lookalikes = {"ac", "blake3"},
      .advice =
          {.refetch = {{Step::Purpose::refetch,
                        {"bazel", "build", "--disk_cache", "{}", "//..."},
                        "In your workspace, build again, which recreates what the cache lacks:"}}},
  };
}

Row restic() {
  return {
      .kind = "restic",
      .markers = {"config", "data", "keys"},
      .blobs = {{"data/*/#", kSha256},
                {"index/#", kSha256},
                {"snapshots/#", kSha256},
                {"keys/#", kSha256}},
      .lookalikes = {"locks"},
      .read_only_reason =
          "this is a restic repository: nothing would fetch a file again, and restic can "
          "still save the intact parts of a damaged one",
      .advice =
          {.refetch = {{Step::Purpose::refetch,
                        {"restic", "--repo", "{}", "check", "--read-data"},
                        "Run restic's own check, which reports what is lost and how to recover:"}}},
  };
}

Row containerd() {
  return {
      .kind = "containerd",
      .markers = {"io.containerd.content.v1.content"},
      .blobs = {{"io.containerd.content.v1.content/blobs/sha256/#", kSha256},
                {"io.containerd.content.v1.content/blobs/sha512/#", Algorithm::sha512}},
      .lookalikes = {"io.containerd.content.v1.content/ingest"},
      .read_only_reason =
          "this is containerd's store, and its database would still list a blob that was moved",
      .advice = {.refetch = {{Step::Purpose::prepare,
                              {"ctr", "images", "rm", "--sync", "IMAGE"},
                              "For each IMAGE that uses the blob, and only if a registry still has "
                              "it, remove it and pull it again:"},
                             {Step::Purpose::refetch, {"ctr", "images", "pull", "IMAGE"}}}},
      .locations = {"/var/lib/containerd"},
      .other_directories = {"io.containerd.*"},
  };
}

Row docker_model_runner() {
  return {
      .kind = "docker-model-runner",
      .markers = {"layout.json", "models.json"},
      .nested_in_directory = "models",
      .blobs = {{"blobs/sha256/#", kSha256}, {"manifests/sha256/#", kSha256, true}},
      .advice = {.after_repair = "After a repair, run `docker model unload --all`: a loaded model "
                                 "keeps the corrupt bytes.",
                 .bad_manifest =
                     "A corrupt models.json can be restored only from what `blobcheck protect` "
                     "kept, or from a copy of the store: `blobcheck repair --from COPY`.",
                 .refetch = {{Step::Purpose::prepare,
                              {"docker", "model", "rm", "MODEL"},
                              "A pull alone would skip the model, since it seems to be there. For "
                              "each MODEL that uses the blob, and only if a registry still has it, "
                              "remove it and pull it again:"},
                             {Step::Purpose::refetch, {"docker", "model", "pull", "MODEL"}}}},
      .home_location = ".docker/models",
      .locations = {"$MODELS_PATH"},
      .other_directories = {"bundles"},
      .read_models = model_runner::read_models,
      .model_key = model_runner::model_key,
  };
}

Row ramalama() {
  return {
      .kind = "ramalama",
      // Side by side: Ollama has such blobs too, and a Hugging Face cache such refs.
      .markers = {"store/**/refs/../blobs/sha256-*"},
      .blobs = {{"store/**/blobs/sha256-#", kSha256}},
      .names_are_certain = false,
      .read_only_reason =
          "this is RamaLama's store, where a name is often the hash of a file's name and "
          "not of its content",
      .advice = {.refetch = {{Step::Purpose::prepare,
                              {"ramalama", "rm", "MODEL"},
                              "For each MODEL that may be corrupt, remove it and pull it again:"},
                             {Step::Purpose::refetch, {"ramalama", "pull", "MODEL"}}}},
      .home_location = ".local/share/ramalama",
      .locations = {"$XDG_DATA_HOME/ramalama", "/var/lib/ramalama"},
  };
}

const std::vector<Row>& rows() {
  static const std::vector<Row> all{
      git_lfs(),
      npm(),
      bazel(),
      seen_from_inside(bazel(), {"blake3/cas"}, bazel().blobs),
      restic(),
      containerd(),
      seen_from_inside(containerd(), {"blobs/sha256", "ingest"}, {{"blobs/sha256/#", kSha256}}),
      docker_model_runner(),
      ramalama(),
      seen_from_inside(ramalama(), {"refs", "blobs/sha256-*"}, {{"blobs/sha256-#", kSha256}}),
  };
  return all;
}

bool is_marked(const Row& row, const Path& root, const StopCondition& stop) {
  return std::ranges::all_of(
      row.markers, [&](std::string_view marker) { return has_match(root, marker, stop); });
}

Inventory read_row(const Row& row, const Path& root, const ReadContext& reading) {
  Builder builder(root, std::string(row.kind), reading);
  add_blobs(builder, row.blobs);
  Inventory& inventory = builder.inventory();
  for (Blob& blob : inventory.blobs) {
    blob.name_is_certain = row.names_are_certain;
  }
  inventory.read_only_reason = row.read_only_reason;
  inventory.advice = row.advice;
  for (Step& step : inventory.advice.refetch) {
    std::replace(step.command.begin(), step.command.end(), std::string("{}"), root.string());
  }
  inventory.knows_blobs_only_by_name = row.read_models == nullptr;
  if (row.read_models != nullptr) {
    row.read_models(builder);
  }
  return std::move(builder).finish(row.read_models != nullptr);
}

std::vector<Location> locations_in(const Row& row) {
  std::vector<Location> locations;
  if (!row.home_location.is_top()) {
    locations.push_back({row.home_location.under(platform::home_directory().value_or("/"))});
  }
  for (const std::string_view location : row.locations) {
    if (!location.starts_with('$')) {
      if (!kIsWindows) {
        locations.push_back({std::string(location)});
      }
      continue;
    }
    const StorePath spelled(location.substr(1));
    const std::string variable(spelled.names().front());
    const StorePath rest = spelled.within(StorePath(variable)).value();
    if (const auto value = platform::environment(variable.c_str())) {
      locations.insert(locations.begin(), {.path = rest.under(*value),
                                           .variable = variable,
                                           .named_parent = rest.is_top() ? "" : *value});
    }
  }
  return locations;
}

// The directory above the first wildcard.
StorePath directory_of(const BlobPattern& blobs) {
  return StorePath(blobs.path.substr(0, blobs.path.rfind('/', blobs.path.find_first_of("*#"))));
}

StoreKind kind_of(const Row& row) {
  StoreKind kind{.name = std::string(row.kind),
                 .signs = {std::string(split(row.markers.front(), '/').front())},
                 .is_root = std::bind_front(is_marked, std::cref(row)),
                 .read = std::bind_front(read_row, std::cref(row)),
                 .own_directories = row.other_directories,
                 .lookalikes = row.lookalikes,
                 .home_location = row.home_location,
                 .locations = [&row] { return locations_in(row); },
                 .has_blobs =
                     [&row](const Path& root, const StopCondition& stop) {
                       return !read_row(row, root, stop).blobs.empty();
                     },
                 .leaves_pointers = row.leaves_pointers};
  std::ranges::transform(row.blobs, std::back_inserter(kind.own_directories), directory_of);
  if (row.model_key != nullptr) {
    kind.rules.model_key = row.model_key;
  }
  if (!row.nested_in_directory.is_top()) {
    kind.usual_names.push_back(row.nested_in_directory);
  }
  return kind;
}

}  // namespace

std::vector<StoreKind> kinds() {
  std::vector<StoreKind> all;
  std::transform(rows().begin(), rows().end(), std::back_inserter(all), kind_of);
  return all;
}

}  // namespace blobcheck::stores::table
