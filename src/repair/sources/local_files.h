#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <tuple>
#include <vector>

#include "engine/engine.h"
#include "repair/sources/foreign_files.h"
#include "repair/sources/other_stores.h"
#include "repair/sources/source.h"

namespace blobcheck::repair {

// Finds a blob's bytes on this machine. Names only decide what is tried first.
class LocalFiles final : public Source {
 public:
  // `other_stores` may be null.
  LocalFiles(ForeignFiles& foreign, OtherStores* other_stores, SourceOpener& opener,
             engine::Engine& engine)
      : foreign_(foreign), other_stores_(other_stores), opener_(opener), engine_(engine) {}

  // A file in quarantine may hold another blob's bytes than those that it was named for.
  void add_quarantine(const Inventory& store, const std::vector<QuarantinedFile>& files);
  // So may a damaged blob, also after its repair has moved it.
  void add_damaged(const Path& path, const engine::Outcome& judged);
  void note_moved(const Path& path, const Path& new_path);

  std::unique_ptr<Offer> offer(const WantedBlob& wanted, SourceNotes& notes) override;

 private:
  // Files whose names say nothing of their content. Each is hashed at most once, however many blobs
  // are sought.
  struct Unidentified {
    std::multimap<std::uint64_t, Path> unread;
    std::map<std::string, SizedFile> by_content;
  };
  struct DamagedFile {
    SizedFile file;
    std::optional<Digest> content;
  };
  // Device, inode and change time.
  using FileKey = std::tuple<std::uint64_t, std::uint64_t, std::int64_t>;

  // Of each of these, the first `size` bytes are the blob.
  std::optional<SizedFile> find_in_store(const WantedBlob& wanted);
  std::optional<SizedFile> find_elsewhere(const WantedBlob& wanted);
  std::optional<SizedFile> find_in_other_stores(const WantedBlob& wanted);
  std::optional<SizedFile> find_in(Unidentified& group, const Digest& digest, std::uint64_t least,
                                   std::uint64_t most);

  std::vector<StorePath> candidates_in_store(const WantedBlob& wanted);
  static Unidentified& unidentified_among(const std::vector<SizedFile>& files,
                                          std::map<Algorithm, Unidentified>& by_algorithm,
                                          Algorithm algorithm);
  bool provides(const SizedFile& candidate, const Digest& digest);
  // `likely` lets its checkpoints be used. Empty if it cannot be read.
  Digest content_of(const Path& path, const Digest& likely);
  bool starts_with(const platform::File& file, std::uint64_t length, const Digest& digest);

  ForeignFiles& foreign_;
  OtherStores* other_stores_;
  SourceOpener& opener_;
  engine::Engine& engine_;
  std::map<Path, DamagedFile> damaged_;  // By the blob's path.
  std::vector<SizedFile> quarantined_;
  std::map<Algorithm, Unidentified> unidentified_in_quarantine_;
  std::map<Algorithm, Unidentified> unidentified_elsewhere_;
  std::multimap<std::string, StorePath> blobs_by_digest_;
  std::map<std::pair<FileKey, Algorithm>, Digest> content_of_;
};

}  // namespace blobcheck::repair
