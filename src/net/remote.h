#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/ranges.h"
#include "base/stop_condition.h"
#include "net/address.h"
#include "net/http.h"
#include "net/policy.h"
#include "net/source_failed.h"

namespace blobcheck::net {

// Gets from an address to its body: through the choice of scheme, tokens and redirects.
class Remote {
 public:
  Remote(const NetworkPolicy& policy, StopCondition stop);

  // One try. `sink` gets the body only of a final 200 or 206. Throws HttpError, SourceFailed or
  // Stopped.
  HttpHead get(const Address& address, ByteRange range, const BodySink& sink);
  // The same for the whole of a JSON reply, which must come from the address's own site.
  HttpHead look_up(const Address& address, const BodySink& sink);

  // So that a host that is down costs its time-outs once, and not once for each blob.
  void give_up_on(const Address& address, const std::string& cause);
  // For a host that takes requests. One blob may be slow or broken there, so it is given up on only
  // when several have timed out, and none has been served in between.
  void note_timeout(const Address& address, const std::string& cause);

  [[nodiscard]] std::uint64_t requests_sent() const { return client_.requests_sent(); }
  [[nodiscard]] const std::set<std::string>& hosts_asked() const { return client_.hosts_asked(); }

 private:
  using Headers = std::vector<std::string>;

  // Where the redirects of a request ended.
  struct Destination {
    std::string url;
    std::string etag;
    std::string other_site;
  };

  // Nothing if there is none, or if it no longer serves the file.
  std::optional<HttpHead> get_from_known_destination(const Address& address, const Headers& headers,
                                                     const BodySink& sink);
  [[nodiscard]] std::vector<std::string> schemes_for(const std::string& host) const;
  HttpHead request(const Address& address, const Headers& headers, const BodySink& sink);
  HttpHead get_by_any_scheme(const Address& address, const Headers& headers, const BodySink& sink);
  HttpHead get_with_token(const std::string& url, const Address& address, const Headers& headers,
                          const BodySink& sink);
  HttpHead get_with_users_token(const std::string& url, const Address& address,
                                const Headers& headers, const BodySink& sink);
  // Leaves in `url` where the redirects ended.
  HttpHead follow(std::string& url, const std::string& token, const Headers& headers,
                  const BodySink& sink);
  // A busy token server's answer replaces `refusal`, so that it is retried like any.
  std::optional<std::string> ask_for_token(HttpHead& refusal, const Address& address);

  NetworkPolicy policy_;
  HttpClient client_;
  std::map<std::string, std::string> scheme_of_host_;
  std::map<std::string, std::string> token_for_;
  std::map<std::string, std::string> abandoned_hosts_;
  std::map<std::string, std::set<std::string>> timed_out_blobs_of_host_;
  std::set<std::string> urls_served_without_token_;
  // Of the last `follow`. Empty unless it was redirected, and its last request had no token.
  std::string last_destination_;
  // By URL. A hub counts each redirect as a download, and limits how many it gives.
  std::map<std::string, Destination> destinations_;
};

}  // namespace blobcheck::net
