#pragma once

#include <optional>

#include "domain/history.h"
#include "verify/check.h"

// What a store holds and how much of it is protected, for the history and the watch's page.

namespace blobcheck::advice {

// Touches no file.
StoreFacts facts_of_scope(const stores::Store& store, const verify::Scope& scope,
                          std::int64_t began_ns);

// `elsewhere` is the directory of --to. Throws no Failure.
void add_facts_of_check(StoreFacts& facts, const verify::CheckResult& checked,
                        const std::optional<Path>& elsewhere);

// With what interrupted repairs left, since a purge deletes that too. Throws Failure.
Amount measure_quarantine(const Path& root, const std::vector<StorePath>& own_parents);

}  // namespace blobcheck::advice
