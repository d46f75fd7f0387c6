#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/path.h"
#include "domain/message.h"
#include "domain/system_error.h"

// What finding and reading a store may show, whatever its kind.
namespace blobcheck::about_stores {

enum class Plain : std::uint8_t {
  stray,
  partial,
  name_is_no_digest,
  name_in_unknown_algorithm,
  link_to_directory,
  checked_but_never_moved,
  names_are_only_guessed,
  read_as_plain_directory,
  // Why a file of metadata cannot be used.
  absent,
  empty,
  all_zero,
  cut_short,
  bytes_after_object,
  null_entry,
  entry_is_no_object,
  entry_has_no_digest,
};

struct DanglingLink {
  Path target;
  FileType expected;
  bool operator==(const DanglingLink&) const = default;
};

struct LinkLeadsOut {
  Path target;
  bool operator==(const LinkLeadsOut&) const = default;
};

struct NotAFile {
  FileType type;
  bool operator==(const NotAFile&) const = default;
};

struct TooLarge {
  std::uint64_t limit;
  bool operator==(const TooLarge&) const = default;
};

struct NestedTooDeeply {
  enum class What : std::uint8_t { json, indexes };

  What what;
  int limit;
  bool operator==(const NestedTooDeeply&) const = default;
};

struct NoJsonObject {
  std::string first_bytes;
  bool operator==(const NoJsonObject&) const = default;
};

struct ZerosInJson {
  std::size_t offset;
  bool operator==(const ZerosInJson&) const = default;
};

struct InvalidJson {
  std::size_t offset;
  std::string cause;  // The parser's own words. May be empty.
  bool operator==(const InvalidJson&) const = default;
};

struct WrongType {
  std::string key;
  bool must_be_whole_number = false;
  bool operator==(const WrongType&) const = default;
};

struct NotADigest {
  std::string text;
  bool operator==(const NotADigest&) const = default;
};

struct UnknownAlgorithm {
  std::string digest;
  bool operator==(const UnknownAlgorithm&) const = default;
};

struct NoStore {
  Path path;
  std::optional<FileType> type;  // Nothing if it is absent.
  std::string kind;              // Empty unless one kind was looked for.
  std::optional<Path> likely_place;
  std::vector<Path> other_places;  // Without a likely place, all of them are absent.
  bool operator==(const NoStore&) const = default;
};

struct PassedOver {
  enum class What : std::uint8_t { store, digest_named_files, link, closed_directory };

  What what;
  Path path;
  std::string kind;            // Of a store.
  std::optional<Path> target;  // Of a link.
  bool checking_all_would_help = false;
  bool operator==(const PassedOver&) const = default;
};

struct PlaceIsAbsent {
  Path path;
  std::string variable;
  bool operator==(const PlaceIsAbsent&) const = default;
};

struct UnfinishedSearch {
  enum class Cause : std::uint8_t { too_many_directories, run_ended };

  Cause cause;
  Path top;
  bool operator==(const UnfinishedSearch&) const = default;
};

// Why a service may use another store than its settings seem to give.
struct ServiceDoubt {
  enum class Cause : std::uint8_t { closed_file, wrapper, unknown_setting, running_server };

  Cause cause;
  Path subject;  // The file, the program, the setting as it is written, or the server's store.
  bool operator==(const ServiceDoubt&) const = default;
};

struct StoreOfServiceUnknown {
  Path checked;
  std::string service;
  std::string variable;
  ServiceDoubt doubt;
  bool operator==(const StoreOfServiceUnknown&) const = default;
};

using Topic =
    std::variant<Plain, DanglingLink, LinkLeadsOut, NotAFile, TooLarge, NestedTooDeeply,
                 NoJsonObject, ZerosInJson, InvalidJson, WrongType, NotADigest, UnknownAlgorithm,
                 NoStore, PassedOver, PlaceIsAbsent, UnfinishedSearch, StoreOfServiceUnknown>;
Topic topic_of(const auto&);

}  // namespace blobcheck::about_stores
