#include "repair/protection/layout.h"

#include <algorithm>

#include "hash/sha256.h"
#include "platform/error.h"
#include "platform/file_info.h"
#include "platform/machine.h"
#include "platform/process.h"
#include "repair/protection/record_files.h"
#include "state/checkpoints.h"
#include "state/envelope.h"

namespace blobcheck::repair {
namespace {

constexpr const char* kDirectoryPrefix = "blobcheck-";
constexpr std::string_view kCopyEnding = ".copy";
constexpr std::string_view kParityEnding = ".parity";
constexpr std::string_view kManifestEnding = ".manifest";
constexpr std::string_view kPreviousEnding = ".previous";

constexpr std::string_view kManifestCopyKind = "manifest-copy";
constexpr unsigned kManifestCopyVersion = 1;

}  // namespace

std::string protection_directory_of(const Path& real_root) {
  constexpr std::size_t kDigits = 16;
  const std::string machine = platform::machine_id().value_or(platform::host_name());
  return kDirectoryPrefix + hash::sha256("blobcheck protection " + machine + real_root.string())
                                .hex.substr(0, kDigits);
}

bool is_protection_for(const stores::Store& store, const Path& directory) {
  // A backup of the store has its records beside its protection.
  const Path holder =
      directory.filename() == kProtectionDirectory ? directory.parent_path() : directory;
  return directory.filename() == protection_directory_of(store.real_root) ||
         are_records_of(store.root, state::load_file_records(holder / state::kFileRecordsName));
}

std::vector<Path> file_records_in(const std::vector<Path>& directories,
                                  const stores::Store& store) {
  std::vector<Path> files;
  const auto add = [&](const Path& directory) {
    if (platform::is_regular_file(directory / state::kFileRecordsName)) {
      files.push_back(directory / state::kFileRecordsName);
    }
  };
  for (const Path& directory : directories) {
    add(directory);  // Whoever gives that very directory says that it is this store's.
    try {
      for (const platform::Entry& entry : platform::Directory::open(directory).list()) {
        if (entry.name.starts_with(kDirectoryPrefix) &&
            is_protection_for(store, directory / entry.name)) {
          add(directory / entry.name);
        }
      }
    } catch (const platform::Error&) {
      // It may be a file, or not be there yet. Whatever needs it will report that.
    }
  }
  return files;
}

stores::Store with_records_from(stores::Store store, std::vector<Path> directories) {
  if (!directories.empty()) {
    store.read = [plain = store,
                  directories = std::move(directories)](stores::ReadContext reading) {
      reading.records_elsewhere = file_records_in(directories, plain);
      return plain.read(reading);
    };
  }
  return store;
}

StorePath own_parent_of(const Inventory& store, const StorePath& metadata) {
  const auto& parents = store.quarantine_parents;
  const auto holder = std::ranges::find_if(
      parents, [&](const StorePath& parent) { return metadata.within(parent).has_value(); });
  if (holder != parents.end()) {
    return *holder;
  }
  return parents.empty() ? StorePath() : parents.front();
}

std::string name_of_copy(const Digest& digest) {
  return digest.file_name().append(kCopyEnding);
}

std::string name_of_parity(const Digest& digest) {
  return digest.file_name().append(kParityEnding);
}

std::string name_of_manifest_copy(const StorePath& manifest) {
  return hash::sha256(manifest.text()).file_name().append(kManifestEnding);
}

std::string name_of_previous_copy(const StorePath& manifest) {
  return hash::sha256(manifest.text()).file_name().append(kPreviousEnding);
}

bool is_manifest_copy_name(std::string_view name) {
  return name.ends_with(kManifestEnding) || name.ends_with(kPreviousEnding);
}

bool is_protection_name(std::string_view name) {
  const std::string_view stem = name.substr(0, name.find('.'));
  const std::string_view ending = name.substr(stem.size());
  return state::is_digest_name(stem) &&
         (ending == kCopyEnding || ending == kParityEnding || ending == kManifestEnding ||
          ending == kPreviousEnding || ending == state::kKeptCheckpointsEnding ||
          ending == kProtectionDraftSuffix);
}

std::vector<Path> protection_directories_of(const Inventory& store, const Blob& blob) {
  std::vector<Path> directories{store.path_to(protection_in(blob.quarantine_parent))};
  for (const Path& own : blob.plain ? blob.plain->recorded_in : std::vector<Path>()) {
    if (std::ranges::count(directories, own / kProtectionDirectory) == 0) {
      directories.push_back(own / kProtectionDirectory);
    }
  }
  return directories;
}

bool has_protection(const Inventory& store, const Blob& blob) {
  return std::ranges::any_of(protection_directories_of(store, blob), [&](const Path& directory) {
    return platform::is_regular_file(directory / name_of_copy(blob.digest)) ||
           platform::is_regular_file(directory / name_of_parity(blob.digest));
  });
}

bool has_protection(const Inventory& store, const StorePath& metadata) {
  return platform::is_regular_file(store.path_to(protection_in(own_parent_of(store, metadata)) /
                                                 name_of_manifest_copy(metadata)));
}

std::string encode_manifest_copy(const StorePath& path, std::string_view bytes) {
  state::Encoder encoder(kManifestCopyKind, kManifestCopyVersion);
  encoder.text(path.text());
  encoder.text(bytes);
  return std::move(encoder).sealed();
}

std::optional<std::string> decode_manifest_copy(std::string_view file, const StorePath& path) {
  try {
    state::Decoder decoder(file, kManifestCopyKind, kManifestCopyVersion);
    return decoder.text() == path.text() ? std::optional(decoder.text()) : std::nullopt;
  } catch (const state::FormatError&) {
    return std::nullopt;
  }
}

}  // namespace blobcheck::repair
