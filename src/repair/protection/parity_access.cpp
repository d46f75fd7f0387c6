#include "repair/protection/parity_access.h"

#include <algorithm>
#include <atomic>

#include "platform/error.h"

namespace blobcheck::repair {
namespace {

template <typename Read>
bool fills_unless_sector_is_bad(std::span<std::byte> buffer, const Read& read) {
  try {
    return read() == buffer.size();
  } catch (const platform::Error& error) {
    if (error.kind() != ErrorKind::device_fault) {
      throw;
    }
    return false;
  }
}

}  // namespace

parity::Read read_for_parity(std::shared_ptr<platform::Reader> blob, engine::Engine& engine) {
  return [blob = std::move(blob), &engine](std::span<std::byte> buffer, std::uint64_t offset) {
    const engine::Context& context = engine.context();
    if (context.stop.is_met() || !context.rate.admit(buffer.size(), context.stop)) {
      throw Stopped();
    }
    context.meter.advance(buffer.size());
    engine.count_read(buffer.size());
    return fills_unless_sector_is_bad(
        buffer, [&] { return blob->read(buffer.data(), buffer.size(), offset); });
  };
}

std::optional<parity::ParityFile> open_parity(platform::File file, const Digest& digest) {
  const auto shared = std::make_shared<const platform::File>(std::move(file));
  const auto read = [shared](std::span<std::byte> buffer, std::uint64_t offset) {
    return fills_unless_sector_is_bad(buffer, [&] { return shared->read(buffer, offset); });
  };
  return parity::ParityFile::open(read, shared->info().size(), digest);
}

}  // namespace blobcheck::repair
