#pragma once

#include <string>

#include "base/escape.h"
#include "repair/quarantine/record.h"

namespace blobcheck::test {

// A record with paths that no StorePath can hold.
inline std::string forged_record(const Digest& digest, const std::string& path,
                                 const std::string& parent) {
  std::string text = repair::encode({digest, "PATH", "PARENT"});
  text.replace(text.find("PATH"), 4, percent_encoded(path));
  return text.replace(text.find("PARENT"), 6, percent_encoded(parent));
}

}  // namespace blobcheck::test
