#include "repair/store_repair.h"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <thread>

#include "support/rig.h"
#include "support/testing.h"

namespace blobcheck::repair {
namespace {

// Answers every request on loopback with one range of one blob.
class OneRangeRegistry {
 public:
  OneRangeRegistry(const std::string& blob, ByteRange range)
      : answer_(fmt::format("HTTP/1.1 206 OK\r\nConnection: close\r\nContent-Length: {}\r\n"
                            "Content-Range: bytes {}-{}/{}\r\n\r\n{}",
                            range.length, range.offset, range.end() - 1, blob.size(),
                            blob.substr(range.offset, range.length))) {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    auto* const generic = reinterpret_cast<sockaddr*>(&address);
    REQUIRE(bind(listener_, generic, size) == 0);
    REQUIRE(listen(listener_, 1) == 0);
    REQUIRE(getsockname(listener_, generic, &size) == 0);
    host_ = fmt::format("127.0.0.1:{}", ntohs(address.sin_port));
    thread_ = std::thread([this] { serve(); });
  }
  OneRangeRegistry(const OneRangeRegistry&) = delete;
  OneRangeRegistry& operator=(const OneRangeRegistry&) = delete;
  ~OneRangeRegistry() {
    shutdown(listener_, SHUT_RDWR);
    thread_.join();
    close(listener_);
  }

  [[nodiscard]] const std::string& host() const { return host_; }

 private:
  void serve() const {
    for (int client = 0; (client = accept(listener_, nullptr, nullptr)) >= 0; close(client)) {
      std::array<char, 4096> request{};
      recv(client, request.data(), request.size(), 0);
      send(client, answer_.data(), answer_.size(), MSG_NOSIGNAL);
    }
  }

  std::string answer_;
  std::string host_;
  int listener_ = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  std::thread thread_;
};

// A sound blob on a disk that fails to read one of its sectors.
struct BadSector {
  static constexpr ByteRange kSector{12288, 4096};

  BadSector() {
    rig.store.add_blob(content);
    rig.store.write("manifests/" + registry.host() + "/test/m/latest",
                    test::OllamaStore::manifest({content}));
    original = platform::info_of(path).value();
  }

  // A new file under the same name lies elsewhere on the disk.
  [[nodiscard]] bool is_original() const { return platform::info_of(path)->is_same_file(original); }

  // `fails` is given the number of each try to read the sector, from 1.
  void fail_if(const std::function<bool(int)>& fails) {
    tries = 0;
    rig.disk.after_read = [this, fails](const test::Read& read, std::span<std::byte> /*bytes*/) {
      const bool is_hit = read.range.offset < kSector.end() && kSector.offset < read.range.end();
      if (read.path == path && is_hit && is_original() && fails(++tries)) {
        throw test::device_fault(path);
      }
    };
  }

  int tries_before_a_check_gives_up() {
    fail_if([](int /*nth*/) { return true; });
    REQUIRE(test::kinds_of(rig.check().findings) == "unreadable");
    return tries;
  }

  StoreReport repair() {
    verify::Checker checker = rig.checker();
    return repair_store(checker, {.network = {.allows_plain_http = true}}, Unmended::stay,
                        words_for);
  }

  test::ScopedVariable no_proxy{"no_proxy", "*"};
  test::Rig rig;
  std::string content = test::Random(3).bytes(50'000);
  std::string path = rig.store.path(test::OllamaStore::blob_path(content));
  OneRangeRegistry registry{content, kSector};
  platform::FileInfo original;
  int tries = 0;
};

TEST_CASE_FIXTURE(BadSector, "a sector that keeps giving EIO is all that is fetched for its blob") {
  fail_if([](int /*nth*/) { return true; });
  const StoreReport report = repair();
  REQUIRE(test::kinds_of(report.findings) == "unreadable");
  CHECK(report.findings[0].repaired);
  CHECK(report.bytes_fetched == kSector.length);
  CHECK_FALSE(is_original());
  CHECK(test::read_file(path) == content);
  CHECK(rig.store.read(report.findings[0].quarantined_to.value().text()) == content);
}

TEST_CASE_FIXTURE(BadSector, "an EIO that passes leaves the sound blob in place, and verified") {
  const int patience = tries_before_a_check_gives_up();
  fail_if([=](int nth) { return nth <= patience; });
  const StoreReport report = repair();
  CHECK(report.findings.empty());
  CHECK(report.blobs.verified == 1);
  CHECK(report.bytes_fetched == 0U);
  CHECK(is_original());
}

TEST_CASE_FIXTURE(BadSector, "an EIO that comes and goes leaves the blob in place, unverified") {
  const int patience = tries_before_a_check_gives_up();
  fail_if([=](int nth) { return nth % (patience + 1) != 0; });
  const StoreReport report = repair();
  REQUIRE(test::kinds_of(report.findings) == "unreadable");
  CHECK(test::contains(words_for(report.findings[0].actions), "come and go"));
  CHECK(report.bytes_fetched == 0U);
  CHECK(is_original());
}

}  // namespace
}  // namespace blobcheck::repair
