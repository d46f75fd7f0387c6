#pragma once

#include <string>
#include <vector>

#include "domain/report.h"

// Wording that the formats for people share. Nothing here is escaped yet.
namespace blobcheck::report {

// "1 of 4 models is damaged", "all 4 models are sound".
std::string headline(const StoreReport& store);

// "12 verified now, 3 unchanged since 2026-12-25T03:00:00Z, 1 damaged".
std::string blob_summary(const StoreReport& store);

// "a, b, c and 7 more".
std::string some_of(const std::vector<std::string>& names, std::size_t most);

// What the file is to its model: "weights", "model.safetensors at 32d332d", "manifest".
std::string part_name(const Finding& finding);

// "shard 0 of 3; only llama3.2:3b", or nothing for a whole store.
std::string scope_of(const Report& report);

}  // namespace blobcheck::report
