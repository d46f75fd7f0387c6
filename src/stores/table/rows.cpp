#include "stores/table/rows.h"

#include "stores/model_runner/model_runner.h"

namespace blobcheck::stores::table {
namespace {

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
      .quarantine_warning =
          "An object that was never pushed cannot be fetched again. Do not purge the "
          "quarantine before the fetch has succeeded.",
      .next_steps = {{Step::Purpose::refetch,
                      {"git", "-C", "{}", "lfs", "fetch", "--all"},
                      "Fetch the objects again:"}},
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
      .next_steps =
          {{Step::Purpose::refetch,
            {"npm", "cache", "verify", "--cache", "{}"},
            "Drop the entries that lost their content; the next install fetches them again:"}},
      .home_place = ".npm",
      .places = {"$npm_config_cache", "$NPM_CONFIG_CACHE", "$LOCALAPPDATA/npm-cache"},
      .other_directories = {"_npx"},
  };
}

Row bazel() {
  return {
      .kind = "bazel",
      .markers = {"cas", "ac"},
      .blobs = {{"cas/*/#", kSha256}},
      .lookalikes = {"ac", "blake3"},
      .next_steps = {{Step::Purpose::refetch,
                      {"bazel", "build", "--disk_cache", "{}", "//..."},
                      "In your workspace, build again, which makes anew what the cache lacks:"}},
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
      .next_steps = {{Step::Purpose::refetch,
                      {"restic", "--repo", "{}", "check", "--read-data"},
                      "Have restic say what is lost, and how to go on:"}},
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
          "this is containerd's store, whose database would still say that "
          "a moved blob exists",
      .next_steps =
          {{Step::Purpose::prepare,
            {"ctr", "images", "rm", "--sync", "IMAGE"},
            "For each IMAGE that uses the blob, and only if a registry still has it, remove it "
            "and pull it again:"},
           {Step::Purpose::refetch, {"ctr", "images", "pull", "IMAGE"}}},
      .places = {"/var/lib/containerd"},
      .other_directories = {"io.containerd.*"},
  };
}

Row docker_model_runner() {
  return {
      .kind = "docker-model-runner",
      .markers = {"layout.json", "models.json"},
      .nested_in_directory = "models",
      .blobs = {{"blobs/sha256/#", kSha256}, {"manifests/sha256/#", kSha256, true}},
      .next_steps =
          {{Step::Purpose::prepare,
            {"docker", "model", "rm", "MODEL"},
            "A pull alone would take the model for present. For each MODEL that uses the blob, "
            "and only if a registry still has it, remove it and pull it again:"},
           {Step::Purpose::refetch, {"docker", "model", "pull", "MODEL"}}},
      .home_place = ".docker/models",
      .places = {"$MODELS_PATH"},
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
      .next_steps = {{Step::Purpose::prepare,
                      {"ramalama", "rm", "MODEL"},
                      "For each MODEL that you doubt, remove it and pull it again:"},
                     {Step::Purpose::refetch, {"ramalama", "pull", "MODEL"}}},
      .home_place = ".local/share/ramalama",
      .places = {"$XDG_DATA_HOME/ramalama", "/var/lib/ramalama"},
  };
}

std::vector<Row> make_rows() {
  return {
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
}

}  // namespace

const std::vector<Row>& rows() {
  static const std::vector<Row> all = make_rows();
  return all;
}

}  // namespace blobcheck::stores::table
