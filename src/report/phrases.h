#pragma once

#include <string>
#include <vector>

#include "base/text.h"
#include "domain/report.h"

// Wording that the formats for people share. Nothing here is escaped yet.
namespace blobcheck::report {

// "1 of 4 models is damaged", "all 4 models are intact".
std::string headline(const StoreReport& store);

// "12 verified now, 3 unchanged since 2026-12-25T03:00:00Z, 1 damaged".
std::string blob_summary(const StoreReport& store);

// "hurt tensors: a, b", or nothing.
std::string damaged_tensors(const Finding& finding);

// What the file is to its model: "weights", "model.safetensors at 32d332d", "manifest".
std::string part_name(const Finding& finding);

// "shard 0/3; only llama3.2:3b", or nothing if a whole store was checked.
std::string scope_of(const Report& report);
// The same for one of its stores. In a merged report, each has a scope of its own.
std::string scope_of(const StoreReport& store, const Report& report);

// "model.safetensors at <commit>".
std::string full_name(const FileName& file);

std::vector<std::string> sentences_of(const std::vector<Message>& messages);
std::vector<Message> verbatim(const std::vector<std::string>& sentences);

// Whether it is a notice of a whole store that the run passed over.
bool names_unchecked_store(const Finding& finding);

// Whether quarantine holds only the bytes that a repair overwrote.
bool was_patched(const Finding& finding);

}  // namespace blobcheck::report
