#include "origin/lookups.h"

#include <algorithm>

#include "net/address.h"
#include "net/source_failed.h"

namespace blobcheck::origin {

Lookups::Lookups(const net::NetworkPolicy& policy, const engine::Context& context)
    : context_(context), api_(policy, context.stop, context.meter) {}

void Lookups::ask_ahead(std::function<void()> question) {
  const std::lock_guard lock(mutex_);
  questions_.push_back(std::move(question));
  if (!std::exchange(is_answering_, true)) {
    answering_ = context_.pool.start([this] { answer_questions(); });
  }
}

void Lookups::answer_questions() {
  std::unique_lock lock(mutex_);
  while (!questions_.empty()) {
    const std::function<void()> question = std::move(questions_.front());
    questions_.pop_front();
    lock.unlock();
    try {
      question();
    } catch (const std::exception&) {
      // Whoever needs the answer meets the same failure.
    }
    lock.lock();
  }
  is_answering_ = false;
}

void Lookups::wait() {
  if (answering_.valid()) {
    answering_.wait();
  }
}

hubs::Publisher& Lookups::publisher(std::string_view hub) {
  const hubs::Hub* const known = hubs::hub_named(hub);
  if (known == nullptr) {
    throw net::SourceFailed(fmt::format("blobcheck does not know the hub {}", hub),
                            SourceFailure::lacks_blob);
  }
  std::unique_ptr<hubs::Publisher>& publisher = publishers_[known->name];
  if (!publisher) {
    publisher = known->publisher(api_);
  }
  return *publisher;
}

PublishedBytes Lookups::bytes_of(const hubs::PublishedFile& file) {
  const auto origin = hubs::origin_of(file.where);
  if (!origin) {
    throw net::SourceFailed("the hub gives no valid address for it", SourceFailure::lacks_blob);
  }
  const net::Address address = net::address_of_file(*origin);
  const std::uint64_t size =
      file.has_exact_size ? file.size : api_.download(address, context_.rate).ask_size();
  const auto fetch = [this, address, size](const Ranges& ranges) {
    std::vector<std::string> parts(ranges.size());
    const auto take = [&](std::span<const std::byte> bytes, std::uint64_t offset) {
      for (std::size_t i = 0; i < ranges.size(); ++i) {
        for (const ByteRange piece : common({ranges[i]}, {{offset, bytes.size()}})) {
          parts[i].append(reinterpret_cast<const char*>(&bytes[piece.offset - offset]),
                          piece.length);
        }
      }
    };
    api_.download(address, context_.rate).fetch(joined(ranges), size, take);
    return parts;
  };
  return {size, fetch};
}

}  // namespace blobcheck::origin
