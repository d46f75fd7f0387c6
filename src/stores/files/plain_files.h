#pragma once

#include "stores/files/listed_files.h"

namespace blobcheck::stores::files {

struct Purpose {
  // The user may have named the directory for a store, so a file with no digest is only a notice.
  bool is_beside_store = false;
  // One file was named, which need not be a model file.
  bool every_file_is_a_model = false;
};

// Adds the listed files as blobs, and the other model files as undigested ones. A file that the
// builder has as a blob stays as it is. Gives what the lists said.
ListedFiles add_plain_files(Builder& builder, const DirectoryContents& contents, Purpose purpose);

}  // namespace blobcheck::stores::files
