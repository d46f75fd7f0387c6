#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "domain/digest.h"
#include "domain/finding.h"
#include "domain/model_format.h"
#include "domain/plain_file.h"
#include "domain/reading.h"
#include "domain/step.h"
#include "domain/tensor_layout.h"

namespace blobcheck {

// The one directory name that blobcheck claims inside a store.
constexpr std::string_view kOwnDirectory = ".blobcheck";

constexpr const char* kProtectionDirectory = "protection";

// `parent` is a blob's quarantine_parent.
inline StorePath protection_in(const StorePath& parent) {
  return parent / kOwnDirectory / kProtectionDirectory;
}

// A larger manifest is refused unread.
constexpr std::uint64_t kMaxManifestBytes = 64ULL << 20U;

// Where the bytes of a referrer's blobs can be downloaded.
struct Origin {
  enum class Protocol : std::uint8_t {
    oci_registry,  // `address` is "host/repository".
    file_url,      // `address` is the URL of the one file.
  };
  Protocol protocol = Protocol::oci_registry;
  std::string address;
  // May be null. It reads the user's secret for this very host, which is empty if there is none.
  std::string (*token)() = nullptr;
  // The name under which a registry serves the referrer's manifest, if it has one.
  std::string tag;
  // The variable by which the user has ruled this origin out, if any.
  std::string ruled_out_by;
  // The model was created in this store, so its name is private and the address only a guess.
  bool is_created_here = false;
  // May be null. What this host means by a status such as 403. Empty if it means nothing special.
  std::string (*explain_refusal)(int status) = nullptr;

  bool operator==(const Origin&) const = default;
};

// How the blobs of a referrer can be downloaded again.
struct Recovery {
  std::optional<Origin> origin;
  std::vector<Step> refetch;  // How the application downloads them, once they are out of the way.
  // How to recreate a model from its weights, if it has lost only what it needs to load.
  std::optional<Step> rescue;
  // Set if the files of a revision share this. The name of each then ends the origin's address, and
  // is this word of each command in `refetch`.
  std::optional<std::size_t> file_name_argument;
};

// Something that names blobs on a model's behalf: a manifest, or a file of a snapshot.
struct Referrer {
  std::string model;
  StorePath path;  // The file that holds the digests and sizes.
  std::optional<FileName> file;
  std::shared_ptr<const Recovery> recovery;  // May be null.

  [[nodiscard]] std::optional<Origin> origin() const;
  [[nodiscard]] std::vector<Step> refetch() const;
  [[nodiscard]] std::optional<Step> rescue() const;
};

inline std::shared_ptr<const Recovery> recovery_by(Recovery recovery) {
  return std::make_shared<const Recovery>(std::move(recovery));
}

struct Use {
  std::size_t referrer = 0;  // An index into Inventory::referrers.
  std::string role;
  std::optional<std::int64_t> declared_size;
  // False where the application's pruning of unreferenced blobs overlooks this use.
  bool keeps_blob = true;
  enum class Need : std::uint8_t {
    to_run,
    to_load,  // The model can be recreated without it.
    none,     // It does not affect the model's output, but the model fails without it.
  } need = Need::to_run;
};

// A file that this user may not read, or the directory that is in the way of it.
struct UnreadableFile {
  StorePath path;
  SystemError error;
};

struct Blob {
  Digest digest;
  StorePath path;  // The file may be absent.
  std::vector<Use> uses;
  // The directory whose .blobcheck/ takes this blob.
  StorePath quarantine_parent;
  // Manifests are never moved aside, only replaced by intact bytes.
  bool is_manifest = false;
  // The reader could not use this manifest, so what it names is unknown.
  bool is_unread_manifest = false;
  // False where the name may be the hash of something other than the content.
  bool name_is_certain = true;
  // A record that may give another digest than the name does. Usually null.
  std::shared_ptr<const UnreadableFile> unreadable_record;
  // Hard links to this manifest and copies of it, which must be repaired with it.
  std::vector<StorePath> manifest_aliases;
  std::optional<ModelFormat> format;  // Of a model file.
  // A checksum list gives its digest. Nothing would fetch it again, so it is never moved aside.
  bool is_listed = false;
  // It was not there, and only a checksum list or a set of files calls for it.
  bool is_absent_part = false;
  // Where the application keeps the bytes, if `path` should be a symlink to them.
  std::optional<StorePath> symlink_target;
  // Hard links to it that the application loads. A repair must reach them too.
  std::vector<StorePath> loaded_as;
  // Null for a content-addressed blob, which nobody edits.
  std::shared_ptr<const PlainFile> plain;

  [[nodiscard]] bool is_licence_only() const {
    return !uses.empty() &&
           std::ranges::all_of(uses, [](const Use& use) { return use.need == Use::Need::none; });
  }
};

// A model file, or a part of a set, of which nothing gives the digest.
struct UndigestedFile {
  StorePath path;
  std::optional<ModelFormat> format;  // Without one, it is not looked at.
  std::vector<Use> uses;
  // What is reported of it, unless its structure shows damage.
  FindingKind kind = FindingKind::no_digest;
  std::string message;
  bool is_surely_model = false;  // Though it may not begin as one: a set has it as a part.
  // A store recorded it under this name, so content that we do not know is no fault.
  bool is_recorded = false;
  bool is_absent_part = false;
  bool may_be_lfs_pointer = false;
  StorePath quarantine_parent;  // As for a Blob, should a look-up make it one.
  bool is_unfinished = false;   // Its downloader's own file lies beside it.
  // What to do if it is cut short or blank, where the files around it show that.
  std::string cure;
  std::shared_ptr<const TensorLayout> layout;  // For ModelFormat::tensor_data.
  // The Blob that it becomes if its origin gives its digest. The `symlink_target` is a directory.
  std::shared_ptr<const Blob> once_known;
};

// A file that names blobs and is none itself, as it was when it was read.
struct MetadataFile {
  StorePath path;
  FileIdentity identity;
  // Set if it is corrupt, and nothing has written to it since it had this SHA-256.
  std::optional<Digest> recorded_digest;
};

// One state of a model, under one of its names.
struct Revision {
  std::string name;              // Empty for what belongs to none.
  std::string commit;            // Empty if it could not be read.
  std::vector<StorePath> paths;  // Files and directories that are its alone.
  bool lacks_weights = false;
};

struct Model {
  std::string name;
  std::string key;  // What Store::model_key gives for every spelling of the name.
  std::vector<Revision> revisions;
};

// What to tell the user about a store of one kind. Any of it may be empty.
struct StoreAdvice {
  std::string after_repair;
  std::string after_quarantine;
  std::string misnamed_blob;  // Ends the sentence that says where a missing blob's bytes are.
  std::string bad_manifest;
  std::string lost_blob;           // For when a repair found no source.
  std::string damaged_plain_file;  // For a file that no application downloads again.
  // Follows that if a listed file is missing. It has a command that records every change in the
  // directory, so it is only for a run that has shown them all.
  std::string deleted_plain_file;
  std::vector<Step> refetch;           // How to download again, where no referrer says.
  bool has_plain_files = false;        // So --online may find digests for them.
  std::optional<Step> record_digests;  // How files get the digests that they lack.

  // These two are about single blobs, by the hex of their digests.
  std::map<std::string, Step> before_refetch;
  std::map<std::string, std::string> consequences;  // Of damage, whether it is repaired or not.
};

// What a store says should be there.
struct Inventory {
  Path root;
  std::string kind;
  std::vector<Model> models;
  std::vector<Referrer> referrers;
  std::vector<Blob> blobs;
  std::vector<UndigestedFile> undigested;
  std::vector<Finding> findings;  // What reading the metadata showed.
  std::vector<MetadataFile> metadata;
  // What some files of metadata must hold, where their path determines that.
  std::map<StorePath, std::string> implied_metadata;
  // Files of metadata whose faults may concern any model.
  std::vector<StorePath> shared_metadata;

  // Files that a manifest lists and that need not be here. One that is in quarantine is missing.
  std::vector<Blob> never_fetched;

  // Only the names of its files suggest that this directory is a store. A check that needs to know
  // clears this when it sees a file match its name.
  bool is_guessed = false;
  // Whether a blob without uses is known to be unused.
  bool knows_every_use = false;
  // Nothing lists its blobs, so only the quarantine can show that one is missing.
  bool knows_blobs_only_by_name = false;
  // Files among the blobs that might be a blob under a wrong name.
  std::vector<StorePath> loose_files;
  // Files that the application takes for bad manifests, though they never were manifests. Each has
  // the step that moves it away, if that is safe.
  std::map<StorePath, std::optional<Step>> misplaced_files;
  // Every directory that may have a .blobcheck/ of its own.
  std::vector<StorePath> quarantine_parents{StorePath()};
  // The application deletes blobs that no manifest references.
  bool prunes_unreferenced_blobs = false;
  // Where the application caches what it read from each blob, as <digest>.json.
  std::optional<StorePath> header_cache;
  // Where the lock file goes while the store is changed: a directory that the application ignores.
  StorePath lock_directory{kOwnDirectory};

  // Directories that belong to the store even if they are symlinks that lead out of it.
  std::vector<StorePath> linkable_directories;

  // Why nothing in this store may be moved or replaced; empty if it may.
  std::string read_only_reason;
  StoreAdvice advice;

  // What every report on this store should say.
  std::vector<std::string> notes;
  std::vector<std::string> warnings;

  [[nodiscard]] Path path_to(const StorePath& relative) const { return relative.under(root); }
  // Whether it is a store, was read completely, and holds neither a blob nor a model.
  [[nodiscard]] bool is_empty() const;
  // Why this blob may not be replaced; empty if it may.
  [[nodiscard]] std::string read_only_reason_for(const Blob& blob) const {
    return blob.is_listed ? std::string() : read_only_reason;
  }
  // Sorted, each once.
  [[nodiscard]] std::vector<std::string> models_of(const Blob& blob) const;
  // The size that the first use to state one declares.
  [[nodiscard]] static std::optional<std::int64_t> declared_size(const Blob& blob);
  // Whether models that are not listed may lie behind this finding.
  [[nodiscard]] bool may_hide_a_model(const Finding& finding) const;
  // A finding that names the blob, its role and its users.
  [[nodiscard]] Finding finding_for(const Blob& blob, FindingKind finding_kind,
                                    std::string message) const;
};

}  // namespace blobcheck
