#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "domain/digest.h"

namespace blobcheck::repair {

// What quarantine knows of one file that it took in.
struct Record {
  Digest digest;
  std::string path;    // Where it was, relative to the store.
  std::string parent;  // The folder whose .blobcheck/quarantine/ holds it now.
  std::string kind;    // Of the finding.
  std::string message;
  std::vector<std::string> models;
};

std::string encode(const Record& record);
// Throws Refusal, with the cause.
Record decode_record(std::string_view file);

}  // namespace blobcheck::repair
