#include "state/file_records.h"

#include <algorithm>
#include "base/units.h"
#include "platform/error.h"
#include "platform/file_info.h"
#include "platform/safe_path_walk.h"
#include "state/envelope.h"

namespace blobcheck::state {
namespace {

constexpr std::string_view kFileRecordsKind = "file-records";
// The second adds a provenance to each record. Earlier releases open only the first, so that is
// written while it suffices.
constexpr unsigned kFirstFileRecords = 1;
constexpr unsigned kFileRecordsWithProvenance = 2;
constexpr std::uint64_t kLargestFileRecords = 1024 * kMiB;

}  // namespace

std::string encode(const FileRecords& records) {
  const bool has_provenance = std::ranges::any_of(
      records.files, [](const auto& file) { return file.second.provenance.has_value(); });
  Encoder encoder(kFileRecordsKind,
                  has_provenance ? kFileRecordsWithProvenance : kFirstFileRecords);
  encoder.text(records.machine);
  encoder.number(records.root_inode);
  encoder.flag(records.has_lost_some);
  encoder.number(records.files.size());
  for (const auto& [path, file] : records.files) {
    encoder.text(path.text());
    encoder.number(static_cast<std::uint64_t>(file.role));
    encoder.text(file.digest.text());
    encoder.number(file.inode);
    encoder.number(file.size);
    encoder.time(file.mtime_ns);
    if (has_provenance) {
      encoder.text(file.provenance ? file.provenance->text() : "");
    }
  }
  return std::move(encoder).sealed();
}

FileRecords decode_file_records(std::string_view file) {
  constexpr std::size_t kSmallestRecord = 48;
  const bool has_provenance =
      file.starts_with(signature_of(kFileRecordsKind) + std::to_string(kFileRecordsWithProvenance));
  Decoder decoder(file, kFileRecordsKind,
                  has_provenance ? kFileRecordsWithProvenance : kFirstFileRecords);
  FileRecords records{
      .machine = decoder.text(), .root_inode = decoder.number(), .has_lost_some = decoder.flag()};
  for (std::size_t left = decoder.count(kSmallestRecord); left > 0; --left) {
    const auto path = StorePath::parse(decoder.text());
    const std::uint64_t role = decoder.number();
    if (role > static_cast<std::uint64_t>(FileRecord::Role::revision)) {
      throw FormatError();
    }
    FileRecord record{static_cast<FileRecord::Role>(role), decoder.digest(), decoder.number(),
                      decoder.number(), decoder.time()};
    if (has_provenance) {
      record.provenance = Provenance::parse(decoder.text());
    }
    // Another system may allow names that this one does not.
    if (path) {
      records.files.emplace_hint(records.files.end(), *path, record);
    }
  }
  return records;
}

FileRecords load_file_records(const Path& file) {
  if (!platform::is_regular_file(file)) {
    return {};
  }
  try {
    const auto bytes = platform::open_guarded(file).read_all(kLargestFileRecords);
    return decode_file_records(bytes.value_or(""));
  } catch (const FormatError&) {
    return {.has_lost_some = true};
  } catch (const platform::Error& error) {
    return {.has_lost_some = error.kind() != ErrorKind::absent};
  }
}

}  // namespace blobcheck::state
