// What torch.save wrote before PyTorch 1.6: five pickles, and then each storage as its count of
// elements and its bytes. The pickles are a magic number, a version, facts about the machine, the
// saved object, and the storages' keys in the order in which they follow.
#include "formats/pickle.h"
#include "formats/readers.h"
#include "formats/tensors.h"

namespace blobcheck::formats {
namespace {

constexpr std::size_t kCountBytes = 8;

// The pickles give every length, so only the counts can show that the storages are not in place.
void require_count(const Bytes& file, std::uint64_t offset, std::uint64_t elements) {
  const std::string count = bytes_at(file, offset, kCountBytes);
  if (count.size() == kCountBytes && little_endian<kCountBytes>(count) != elements) {
    throw EarlyAnswer{malformed(
        fmt::format("it is corrupt: the tensor at offset {} claims {} elements, and should have {}",
                    offset, little_endian<kCountBytes>(count), elements))};
  }
}

}  // namespace

bool begins_as_torch_legacy(std::string_view head) {
  constexpr std::string_view kMagic = "\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19";
  constexpr std::size_t kAfterFrame = 11;  // From protocol 4 on.
  const std::size_t at = head.substr(0, kAfterFrame + kMagic.size()).find(kMagic);
  return head.starts_with('\x80') && (at == 2 || at == kAfterFrame);
}

Structure examine_torch_legacy(const Bytes& file, TensorLayout& layout) {
  Cursor cursor(file, Cursor::Reach::anywhere);
  for (int i = 0; i < 3; ++i) {
    scan_pickle(cursor);
  }
  const auto storages = scan_pickle(cursor).storages;
  const std::vector<std::string> keys = scan_pickle(cursor).texts;

  std::uint64_t end = cursor.position();
  for (const std::string& key : keys) {
    const auto found = storages.find(key);
    if (found == storages.end() || found->second.element_bytes == 0) {
      return unknown();
    }
    const PickledStorage& storage = found->second;
    require_count(file, end, storage.elements);
    const ByteRange data{end + kCountBytes,
                         capped_product(storage.elements, storage.element_bytes)};
    end = capped_sum(data.offset, data.length);
    if (end > kEndless / 2) {
      return impossible({"a tensor of ", storage.elements, "element"});
    }
    add_tensor(layout, storage.tensor_at(data), storage.name);
  }

  if (keys.size() != storages.size()) {
    return unknown();
  }
  if (file.size <= end) {
    return file.size < end ? cut_short(file.size, end) : intact(end);
  }
  // torch.save may be called again on one open file.
  const std::string rest = bytes_at(file, end, kMaxShownNameBytes);
  return rest.starts_with('\x80') ? unknown() : perhaps_loadable(oversized(file.size, end));
}

}  // namespace blobcheck::formats
