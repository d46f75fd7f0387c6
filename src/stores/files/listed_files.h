#pragma once

#include <map>
#include <vector>

#include "stores/files/checksum_list.h"
#include "stores/files/directory_contents.h"

// Which file each line of a directory's checksum lists means.
namespace blobcheck::stores::files {

struct ListedFile {
  Digest digest;
  std::optional<StorePath> list;  // Nothing for one in a directory above the store.
  bool is_absent = false;
  Path list_above;  // Or a sidecar.
  PlainFile::Source source = PlainFile::Source::list;
  // These three, if a sidecar has them for this digest.
  std::optional<FileIdentity> as_downloaded;
  std::optional<Provenance> provenance;
  std::string tensor_data_hash;

  [[nodiscard]] Path list_in(const Builder& builder) const {
    return list ? builder.path_to(*list) : list_above;
  }
  [[nodiscard]] PlainFile plain_file(Builder& builder, const StorePath& path) const;
};

struct ListedFiles {
  std::map<StorePath, ListedFile> files;
  // The SHA256SUMS at the top, which is the one that `seal` writes.
  std::string own_list;
  std::vector<std::pair<StorePath, ListLine>> own_lines;
  // Where the only fault of that list is that a nearer one has another digest: for these files.
  std::vector<StorePath> overruled;
  // The files for which that list has a digest that `seal` took, and a publisher has another.
  std::vector<StorePath> outranked;
  std::string fault_above;  // Of a list in a directory above, if one cannot be used.
};

struct Purpose {
  // The user may have named the directory for a store. A file with no digest is then only a notice,
  // and a list further down that names no model file is skipped.
  bool is_beside_store = false;
  // The store of the directory above checks what its lists name.
  bool ignores_lists_above = false;
  // Single files were named, which need not be model files.
  bool every_file_is_a_model = false;
  // If set, only the files with these names matter. It gets a name without its directories.
  NameFilter is_relevant;
  // If set, the user asked for the files of this list, and nothing else gives a digest.
  std::optional<StorePath> named_list;
};

// And the sidecars. `offer_digest` says which counts.
ListedFiles read_checksum_lists(Builder& builder, const DirectoryContents& contents,
                                const Purpose& purpose);

// Adds the listed files as blobs, and the other model files as undigested ones. A file that the
// builder has as a blob stays as it is. Gives what the lists said.
ListedFiles add_plain_files(Builder& builder, const DirectoryContents& contents,
                            const Purpose& purpose);

}  // namespace blobcheck::stores::files
