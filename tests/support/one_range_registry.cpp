#include "support/one_range_registry.h"

#include <fmt/core.h>

#include <array>
#include <atomic>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/write.hpp>
#include <thread>

namespace blobcheck::test {

using boost::asio::ip::tcp;

struct OneRangeRegistry::Server {
  void serve(const std::string& answer) {
    for (tcp::socket client = listener.accept(); !is_ending; client = listener.accept()) {
      boost::system::error_code ignored;
      std::array<char, 4096> request{};
      client.read_some(boost::asio::buffer(request), ignored);
      boost::asio::write(client, boost::asio::buffer(answer), ignored);
      client.close(ignored);
    }
  }

  boost::asio::io_context context;
  tcp::acceptor listener{context, {boost::asio::ip::address_v4::loopback(), 0}};
  const tcp::endpoint address = listener.local_endpoint();
  tcp::socket last_client{context};
  std::atomic<bool> is_ending = false;
  std::jthread thread;
};

OneRangeRegistry::OneRangeRegistry(const std::string& blob, ByteRange range)
    : server_(std::make_unique<Server>()) {
  server_->thread =
      std::jthread(&Server::serve, server_.get(),
                   fmt::format("HTTP/1.1 206 OK\r\nConnection: close\r\nContent-Length: {}\r\n"
                               "Content-Range: bytes {}-{}/{}\r\n\r\n{}",
                               range.length, range.offset, range.end() - 1, blob.size(),
                               blob.substr(range.offset, range.length)));
}

OneRangeRegistry::~OneRangeRegistry() {
  server_->is_ending = true;
  boost::system::error_code ignored;
  server_->last_client.connect(server_->address, ignored);
}

unsigned OneRangeRegistry::port() const {
  return server_->address.port();
}

}  // namespace blobcheck::test
