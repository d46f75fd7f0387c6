#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "stores/builder.h"
#include "stores/sets.h"

// A model file that was cut into raw pieces to get past a limit on size. No program loads those.
namespace blobcheck::stores {

// "m.gguf" for m.gguf.part1of2, m.gguf-split-a, m.gguf.part-aa and m.gguf.001.
std::optional<std::string> joined_name_of(std::string_view file_name);

// Each is named after the joined file, and has its pieces in order. Where their names give no
// count, an absent last piece goes unnoticed.
std::vector<FileSet> find_pieces(const Builder& builder, const KnownFiles& files);

// For the user to paste. It overwrites the joined file.
std::string line_to_join(const Builder& builder, const FileSet& pieces);

// Whether the joined file is there, but joining them again would give more and lose nothing.
bool is_partly_joined(const Builder& builder, const FileSet& pieces);

}  // namespace blobcheck::stores
