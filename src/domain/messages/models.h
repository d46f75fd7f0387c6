#pragma once

#include <cstdint>
#include <string>
#include <variant>

#include "base/store_path.h"
#include "domain/message.h"

// Of model files, their sets and their checksum lists.
namespace blobcheck::about_models {

enum class Plain : std::uint8_t {
  // Of a file with no digest.
  looks_whole,
  structure_unknown,
  begins_with_zeros,
  revision_is_empty,
  // Why a checksum list or an index cannot be used.
  list_has_zeros,
  index_has_no_weight_map,
  // Why a file is left as it is.
  nothing_fetches_it,
  origin_tells_no_digest,
  // Advice.
  seal_them,
};

struct Unloadable {
  Message fault;
  bool operator==(const Unloadable&) const = default;
};

struct HeaderNotRead {
  Message cause;
  bool operator==(const HeaderNotRead&) const = default;
};

// A model file that only its structure speaks for, in a run that is about a store.
struct FilePassedOver {
  Path path;
  bool may_be_sealed = true;
  bool operator==(const FilePassedOver&) const = default;
};

struct PointerPassedOver {
  Path path;
  bool operator==(const PointerPassedOver&) const = default;
};

struct ListPassedOver {
  enum class Cause : std::uint8_t { names_no_model, names_files_of_store, fits_no_one_file };

  Cause cause;
  Path path;
  bool operator==(const ListPassedOver&) const = default;
};

struct UnusableListAbove {
  Path list;
  Message cause;
  bool operator==(const UnusableListAbove&) const = default;
};

struct PartIsAbsent {
  enum class State : std::uint8_t { absent, may_be_arriving, never_published };

  State state;
  std::string called_for_by;  // The name of an index, or of another part.
  bool operator==(const PartIsAbsent&) const = default;
};

struct PartsIgnored {
  std::uint64_t count;
  StorePath first;
  bool operator==(const PartsIgnored&) const = default;
};

struct UnusableIndex {
  Message cause;
  bool operator==(const UnusableIndex&) const = default;
};

struct PartLeadsOut {
  std::string name;
  bool operator==(const PartLeadsOut&) const = default;
};

struct BadLine {
  enum class Cause : std::uint8_t {
    no_checksum,
    other_algorithm,
    no_name,
    leads_out,
    not_utf8,
    disagrees
  };

  Cause cause;
  std::size_t number;  // Counted from 1.
  std::string text;    // For `disagrees`, the other list.
  std::size_t more = 0;
  bool operator==(const BadLine&) const = default;
};

struct RepairPlainFiles {
  Path directory;
  bool has_digests;
  bool may_be_updated;  // `seal --update` would work, and the run has shown all that it would take.
  bool operator==(const RepairPlainFiles&) const = default;
};

struct Linked {
  StorePath home;
  Message supply;  // Empty if the bytes were there.
  bool is_planned;
  bool operator==(const Linked&) const = default;
};

struct WouldAskForDigest {
  std::string from;
  bool operator==(const WouldAskForDigest&) const = default;
};

using Topic =
    std::variant<Plain, Unloadable, HeaderNotRead, FilePassedOver, PointerPassedOver,
                 ListPassedOver, UnusableListAbove, PartIsAbsent, PartsIgnored, UnusableIndex,
                 PartLeadsOut, BadLine, RepairPlainFiles, Linked, WouldAskForDigest>;
Topic topic_of(const auto&);

}  // namespace blobcheck::about_models
