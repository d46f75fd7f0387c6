// Why a file is longer than its header says. Each cause leaves a trace, and has another cure.
#include <algorithm>

#include "base/units.h"
#include "formats/readers.h"

namespace blobcheck::formats {
namespace {

// Marks and signatures that sites append are shorter.
constexpr std::uint64_t kMostStrayBytes = 64 * kKiB;
constexpr std::size_t kComparedBytes = 256;

}  // namespace

void explain_extra_bytes(const Bytes& file, Structure& structure) {
  const std::uint64_t declared = structure.declared_size.value();
  const std::uint64_t extra = file.size - declared;
  const std::size_t compared = std::min<std::uint64_t>(kComparedBytes, declared);
  const std::string head = bytes_at(file, 0, compared);
  const std::string next = bytes_at(file, declared, kComparedBytes);
  const bool is_next_a_gguf = next.starts_with(kGgufMagic);

  if (is_next_a_gguf && structure.split_count > 1) {
    structure.fault += ": the parts of a split model were joined with cat or copy /b";
    structure.cure =
        "Use the parts as they were downloaded and load the first, or join them with "
        "llama-gguf-split --merge";
  } else if (bytes_at(file, extra, compared) == head) {
    structure.fault += ": a restarted download was appended to the first try";
  } else if (is_next_a_gguf || (begins_as_safetensors(next) && next.find('{') < next.size())) {
    structure.fault += ": another model file follows, as when files are joined with cat or copy /b";
    structure.cure = "Use the files as they were downloaded, without joining them";
  } else if (extra <= kMostStrayBytes) {
    structure.fault += ": something was appended after its last tensor, such as a publisher's mark";
    structure.cure = fmt::format(
        "A new download may have the same bytes. If your program refuses the file, cut a copy of "
        "it "
        "to {} bytes",
        declared);
  } else {
    structure.fault += ": a download may have resumed at the wrong offset";
  }
}

}  // namespace blobcheck::formats
