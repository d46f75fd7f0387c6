#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/store_path.h"
#include "domain/failure.h"
#include "formats/json.h"

// What the parsers of manifests, indexes, refs and checksum lists share.
namespace blobcheck::stores {

// Says why a file of metadata cannot be used.
class InvalidMetadata : public Failure {
 public:
  using Failure::Failure;
};

constexpr const char* kTrailingBytes = "there are extra bytes after its JSON object";
InvalidMetadata not_a_digest(std::string_view text);
std::string unsupported_digest(std::string_view digest);

// Throws InvalidMetadata if they are empty or all zeros, as a power cut leaves a file.
void refuse_blank(std::string_view bytes);

constexpr int kMaxJsonDepth = 100;

struct JsonText {
  std::string object;  // Safe to give to a strict parser.
  bool has_trailing_bytes = false;
};

// The next four throw InvalidMetadata. Its message recognises what editors and power cuts do.

// Cuts out the object with which `bytes` start. Like Go's decoder, it lets strings hold bytes that
// are not UTF-8 and half a surrogate pair; those are replaced.
JsonText first_json_object(std::string bytes);
// The same, where nothing may follow the object.
std::string only_json_object(std::string bytes);
void visit_metadata(std::string_view object, formats::JsonVisitor& visitor);
formats::JsonValue parse_metadata(std::string bytes);

// Without zeros and the bytes outside ASCII. A hash or a keyword then reads the same in whatever
// encoding an editor saved it.
std::string ascii_part(std::string_view bytes);

// Whether it is UTF-8 that is not blank, with no control characters but tabs and line ends.
bool is_plain_text(std::string_view text);

// A relative path as people write it, with any "./" and "//". Nothing unless it stays below its
// directory.
std::optional<StorePath> path_below(std::string_view text);

}  // namespace blobcheck::stores
