#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "stores/builder.h"
#include "stores/ollama/layout.h"

// Ollama takes a Modelfile or a note among its tags for an unreadable manifest, and does not prune
// unused blobs while one is there.
namespace blobcheck::stores::ollama {

// Whether the tag is plainly some other file, or holds text with no trace of a manifest in it.
bool may_be_a_text_file(const Tag& tag, std::string_view bytes);

// Whether its name or its content says what else it is. Other text may be a manifest that was
// overwritten.
bool is_known_kind_of_text(const Tag& tag, std::string_view bytes);

// The files in blobs/ that Ollama would prune, by the uses known so far.
std::vector<StorePath> files_to_be_pruned(const Inventory& inventory);

// Gives each its finding, and takes it off the list of models. Call this after every other tag.
void note_text_files(Builder& builder, const std::vector<const Tag*>& files);

}  // namespace blobcheck::stores::ollama
