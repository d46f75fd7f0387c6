#include "report/formats.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "base/escape.h"
#include "base/units.h"
#include "report/html/markup.h"
#include "report/html/style.h"
#include "report/phrases.h"

namespace blobcheck::report {
namespace html {

std::string escaped(std::string_view text) {
  std::string out;
  for (const char c : printable(text)) {
    if (c == '&' || c == '<' || c == '>' || c == '"') {
      out += fmt::format("&#{};", static_cast<int>(c));
    } else {
      out += c;
    }
  }
  return out;
}

std::string element(std::string_view tag, std::string_view style_class, std::string_view text) {
  if (text.empty()) {
    return "";
  }
  return fmt::format("<{0}{1}>{2}</{0}>", tag,
                     style_class.empty() ? "" : fmt::format(" class=\"{}\"", style_class),
                     escaped(text));
}

std::string badge(std::string_view tone, std::string_view word) {
  return element("span", fmt::format("badge {}", tone), word);
}

std::string readable_time(std::int64_t seconds) {
  std::string text = format_time(seconds);
  std::replace(text.begin(), text.end(), 'T', ' ');
  return text.substr(0, text.rfind(':')) + " UTC";
}

std::string left_out(std::size_t count, std::string_view noun) {
  if (count == 0) {
    return "";
  }
  return element("p", "faint",
                 "Not shown: " + counted(count, noun) + ". The JSON report lists everything.");
}

}  // namespace html

namespace {

using html::element;
using StoreList = std::vector<const StoreReport*>;

constexpr std::size_t kMostStoresOnPage = 500;
constexpr std::size_t kMostMessagesOnPage = 50;
// The length of one store's lists, and of all stores' together.
constexpr std::size_t kLongestList = 200;
constexpr std::size_t kListBudget = 1500;

// The most urgent stores that fit on a page, by host, with the worst host first.
StoreList stores_on_page(const Report& report, const Overview& overview) {
  const auto host = [&](const StoreReport* store) {
    return overview.host_label(store->host, store->machine);
  };
  StoreList stores;
  std::map<const StoreReport*, int> rank;
  std::map<std::string, int> host_rank;
  for (const StoreReport& store : report.stores) {
    stores.push_back(&store);
    rank[&store] = urgency_of(store);
    int& worst = host_rank.try_emplace(host(&store), rank[&store]).first->second;
    worst = std::min(worst, rank[&store]);
  }
  std::stable_sort(stores.begin(), stores.end(),
                   [&](const auto* a, const auto* b) { return rank[a] < rank[b]; });
  stores.resize(std::min(stores.size(), kMostStoresOnPage));
  std::stable_sort(stores.begin(), stores.end(), [&](const auto* a, const auto* b) {
    return std::pair(host_rank[host(a)], host(a)) < std::pair(host_rank[host(b)], host(b));
  });
  return stores;
}

std::string verdict_word(Verdict verdict) {
  return by_verdict(verdict, "Damaged", "Incomplete", "Clean");
}

std::string message_list(std::string_view tone, std::string_view noun,
                         const std::vector<std::string>& messages) {
  std::string out;
  const std::size_t shown = std::min(messages.size(), kMostMessagesOnPage);
  for (std::size_t i = 0; i < shown; ++i) {
    out += fmt::format("<p>{} {}</p>\n", html::badge(tone, noun), html::escaped(messages[i]));
  }
  return out + html::left_out(messages.size() - shown, noun);
}

std::string verdict_banner(const Report& report, const Overview& overview) {
  const Verdict verdict = report.verdict();
  std::string when = html::readable_time(report.started);
  if (!overview.many_hosts && !report.stores.empty() && !report.stores[0].host.empty()) {
    when = report.stores[0].host + ", " + when;
  }
  const std::string scope = scope_of(report);
  const bool leaves_some_out =
      verdict == Verdict::clean && std::ranges::any_of(report.stores, [](const StoreReport& store) {
        return html::tone_of(store) != html::tone_of(Verdict::clean);
      });
  return fmt::format(
      "<header id=\"verdict\" class=\"{}\"><h1><b>{}:</b> {}</h1>\n{}{}{}{}{}</header>\n",
      html::tone_of(leaves_some_out ? Verdict::incomplete : verdict), verdict_word(verdict),
      html::escaped(report_headline(report) + html::recent_repairs(report)),
      leaves_some_out ? "<p>Some models were not checked; see below.</p>" : "",
      element("p", "", some_of(overview.damaged_models, 8)),
      verdict == Verdict::damaged && !report.complete()
          ? "<p>The check is also incomplete, so there may be more damage.</p>"
          : "",
      element("p", "", scope.empty() ? "" : "This covers a part of the store: " + scope + '.'),
      element("p", "faint", when));
}

std::string store_index(const StoreList& stores, const Overview& overview) {
  std::string out = "<section><table><tr><th>State<th>Store<th class=\"wide\">Result\n";
  for (std::size_t i = 0; i < stores.size(); ++i) {
    const StoreReport& store = *stores[i];
    out += fmt::format("<tr><td>{}<td><a href=\"#store-{}\">{}</a>{}\n",
                       html::badge(html::tone_of(store), name_of(store.verdict())), i,
                       html::escaped(overview.location_of(store)),
                       element("td", "wide", headline(store)));
  }
  return out + "</table></section>\n";
}

}  // namespace

std::string to_html(const Report& report) {
  const Overview overview(report);
  std::string out = fmt::format(
      "<!doctype html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
      "<meta http-equiv=\"Content-Security-Policy\" "
      "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
      "<meta name=\"viewport\" content=\"width=device-width,initial-scale=1\">\n"
      "<title>{}: {} - blobcheck</title>\n<style>{}</style></head><body>\n",
      verdict_word(report.verdict()),
      html::escaped(report_headline(report) + html::recent_repairs(report)), html::kStyleSheet);
  out += verdict_banner(report, overview);
  if (!report.errors.empty() || !report.warnings.empty()) {
    out += "<section>" + message_list("bad", "error", report.errors) +
           message_list("unsure", "warning", report.warnings) + "</section>\n";
  }
  const StoreList stores = stores_on_page(report, overview);
  if (stores.size() > 1) {
    out += store_index(stores, overview);
  }
  out += html::left_out(report.stores.size() - stores.size(), "more store");
  const auto host = [&](std::size_t i) {
    return overview.host_label(stores[i]->host, stores[i]->machine);
  };
  for (std::size_t i = 0; i < stores.size(); ++i) {
    if (overview.many_hosts && (i == 0 || host(i) != host(i - 1))) {
      out += element("h2", "", host(i));
    }
    out += html::store_section(*stores[i], report, i,
                               std::min(kLongestList, kListBudget / stores.size()));
  }
  out += html::history_section(report);
  out += element("footer", "",
                 fmt::format("blobcheck {} read {} in {}.", report.version,
                             format_size(overview.bytes_read), format_seconds(report.seconds)));
  return out + "\n</body></html>\n";
}

}  // namespace blobcheck::report
