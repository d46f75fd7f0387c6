// The members of a zip archive, as APPNOTE.TXT lays them out. torch.save stores each tensor's bytes
// uncompressed as NAME/data/KEY, and describes them in NAME/data.pkl.
#include <algorithm>
#include <map>

#include "formats/pickle.h"
#include "formats/readers.h"
#include "formats/tensors.h"

namespace blobcheck::formats {
namespace {

constexpr std::size_t kEntryBytes = 46;
constexpr std::size_t kLocalHeaderBytes = 30;
constexpr std::uint64_t kSeeZip64 = 0xFFFFFFFF;

struct ZipMember {
  std::string name;
  std::uint64_t header_offset = 0;
  std::uint64_t stored_bytes = 0;
  std::uint32_t crc = 0;
  bool is_plain = false;  // Neither compressed nor encrypted.
};

// The ZIP64 field has only the numbers that did not fit, in this order.
void widen_member(ZipMember& member, std::uint64_t full_bytes, std::string_view extra) {
  while (extra.size() >= 4) {
    std::string_view field = extra.substr(4, little_endian<2>(extra, 2));
    const bool is_zip64 = little_endian<2>(extra) == 1;
    extra.remove_prefix(4 + field.size());
    for (std::uint64_t* const number : {&full_bytes, &member.stored_bytes, &member.header_offset}) {
      if (is_zip64 && *number == kSeeZip64 && field.size() >= 8) {
        *number = little_endian<8>(field);
        field.remove_prefix(8);
      }
    }
  }
}

// Nothing at the end of the list.
std::optional<ZipMember> next_member(Cursor& cursor) {
  const std::string entry(cursor.ahead(kEntryBytes).substr(0, kEntryBytes));
  if (entry.empty() || entry.starts_with("PK\5\5")) {  // A signature may follow the entries.
    return std::nullopt;
  }
  const auto length_at = [&](std::size_t offset) { return little_endian<2>(entry, offset); };
  if (entry.size() < kEntryBytes || !entry.starts_with("PK\1\2") ||
      cursor.position() + kEntryBytes + length_at(28) + length_at(30) > cursor.file().size) {
    throw EarlyAnswer{malformed("the zip archive is corrupt: its list of contents is damaged")};
  }
  cursor.skip(kEntryBytes);
  ZipMember member{
      .name = std::string(take_bytes(cursor, length_at(28)).substr(0, kMaxShownNameBytes)),
      .header_offset = little_endian<4>(entry, 42),
      .stored_bytes = little_endian<4>(entry, 20),
      .crc = static_cast<std::uint32_t>(little_endian<4>(entry, 16)),
      .is_plain = length_at(10) == 0 && (length_at(8) & 1U) == 0};
  widen_member(member, little_endian<4>(entry, 24), take_bytes(cursor, length_at(30)));
  cursor.skip(length_at(32));
  return member;
}

ByteRange data_of(const Bytes& file, const ZipMember& member) {
  const std::string header = bytes_at(file, member.header_offset, kLocalHeaderBytes);
  if (header.size() == kLocalHeaderBytes && header.starts_with("PK\3\4")) {
    const std::uint64_t offset = member.header_offset + kLocalHeaderBytes +
                                 little_endian<2>(header, 26) + little_endian<2>(header, 28);
    if (capped_sum(offset, member.stored_bytes) <= file.size) {
      return {offset, member.stored_bytes};
    }
  }
  throw EarlyAnswer{malformed(fmt::format(
      "the zip archive is corrupt: its member \"{}\" is not at offset {}, where its list "
      "of contents says",
      member.name, member.header_offset))};
}

void add_storages(const Bytes& file, const std::map<std::string, ByteRange>& members,
                  const std::string& prefix, TensorLayout& layout) {
  const auto order = members.find(prefix + "byteorder");
  const bool is_big_endian = order != members.end() && order->second.length == 3;
  const Bytes description = part_of(file, members.at(prefix + "data.pkl"));
  Cursor cursor(description);
  try {
    for (const auto& [key, storage] : scan_pickle(cursor).storages) {
      if (const auto data = members.find(prefix + "data/" + key); data != members.end()) {
        Tensor tensor = storage.tensor_at(data->second);
        tensor.encoding = is_big_endian ? Encoding() : tensor.encoding;
        add_tensor(layout, tensor, storage.name.empty() ? data->first : storage.name);
      }
    }
  } catch (const EarlyAnswer&) {
    // If the description is damaged, and not merely new to us, its CRC will show that.
  }
}

}  // namespace

void read_zip_members(const Bytes& file, ByteRange directory, TensorLayout& layout) {
  // A dataset may have millions, and each costs a read.
  constexpr std::size_t kMostMembers = 1U << 16U;
  const Bytes list = part_of(file, directory);
  Cursor cursor(list);
  std::map<std::string, ByteRange> members;
  std::vector<ChecksummedRange> checksums;
  for (std::size_t count = 0; count < kMostMembers; ++count) {
    const std::optional<ZipMember> member = next_member(cursor);
    if (!member) {
      break;
    }
    const ByteRange data = data_of(file, *member);
    if (member->is_plain && data.length > 0) {
      members.emplace(member->name, data);
      // torch.save can be told to leave them 0.
      if (member->crc != 0) {
        checksums.push_back({data, member->crc});
      }
    }
  }

  std::ranges::sort(checksums, {}, [](const auto& one) { return one.range.offset; });
  if (std::ranges::adjacent_find(checksums, [](const auto& first, const auto& second) {
        return first.range.end() > second.range.offset;
      }) != checksums.end()) {
    throw EarlyAnswer{perhaps_loadable(malformed("the zip archive is corrupt: members overlap"))};
  }
  layout.checksums = std::move(checksums);
  for (const auto& [name, data] : members) {
    if (const std::string prefix = name.substr(0, name.find('/') + 1);
        name == prefix + "data.pkl") {
      add_storages(file, members, prefix, layout);
      break;
    }
  }
}

}  // namespace blobcheck::formats
