#include "state/stamp.h"

#include "state/envelope.h"

namespace blobcheck::state {
namespace {

constexpr std::string_view kStampKind = "stamp";
constexpr unsigned kStampVersion = 1;
constexpr std::string_view kCursorKind = "turn";
constexpr unsigned kCursorVersion = 1;

void put_zeros(Encoder& out, const ZeroMap& zeros) {
  out.ranges(zeros.runs);
  out.number(zeros.runs_omitted);
  out.number(zeros.last_run_end);
  out.flag(zeros.all_zero);
}

ZeroMap take_zeros(Decoder& in) {
  return {in.ranges(), in.number(), in.number(), in.flag()};
}

void put_unfinished(Encoder& out, const Unfinished& unfinished) {
  out.time(unfinished.began_ns);
  out.flag(unfinished.from_disk);
  out.number(unfinished.stride);
  out.number(unfinished.first.links.size());
  for (const SegmentHash& link : unfinished.first.links) {
    out.chain(link.from);
    out.chain(link.to);
  }
  out.number(unfinished.first.offset);
  out.number(unfinished.second.offset);
  out.chain(unfinished.second.chain);
  out.chain(unfinished.second.replay);
  put_zeros(out, unfinished.second.zeros);
}

Unfinished take_unfinished(Decoder& in) {
  Unfinished unfinished{in.time(), in.flag(), in.number()};
  unfinished.first.links.resize(in.count(sizeof(SegmentHash)));
  for (SegmentHash& link : unfinished.first.links) {
    link = {in.chain(), in.chain()};
  }
  unfinished.first.offset = in.number();
  unfinished.second = {in.number(), in.chain(), in.chain(), take_zeros(in)};
  return unfinished;
}

Trouble take_trouble(Decoder& in) {
  const std::uint64_t number = in.number();
  if (number > static_cast<std::uint64_t>(Trouble::damaged)) {
    throw FormatError();
  }
  return static_cast<Trouble>(number);
}

}  // namespace

std::string encode(const Stamp& stamp) {
  Encoder out(kStampKind, kStampVersion);
  out.text(stamp.digest.text());
  out.number(stamp.identity.inode);
  out.number(stamp.identity.size);
  out.time(stamp.identity.mtime_ns);
  out.time(stamp.identity.ctime_ns);
  out.time(stamp.tried_ns);
  out.number(static_cast<std::uint64_t>(stamp.trouble));
  out.time(stamp.verified_ns);
  out.time(stamp.verified_from_disk_ns);
  out.time(stamp.damaged_ns);
  out.flag(stamp.damage.has_value());
  if (stamp.damage) {
    // The digest that a damaged file cannot have stands for one that is not known.
    out.text(stamp.damage->actual.value_or(stamp.digest).text());
    put_zeros(out, stamp.damage->zeros);
    out.ranges(stamp.damage->bad_segments);
  }
  out.flag(stamp.unfinished.has_value());
  if (stamp.unfinished) {
    put_unfinished(out, *stamp.unfinished);
  }
  return std::move(out).sealed();
}

Stamp decode_stamp(std::string_view file) {
  Decoder in(file, kStampKind, kStampVersion);
  Stamp stamp{.digest = in.digest(),
              .identity = {in.number(), in.number(), in.time(), in.time()},
              .tried_ns = in.time(),
              .trouble = take_trouble(in),
              .verified_ns = in.time(),
              .verified_from_disk_ns = in.time(),
              .damaged_ns = in.time()};
  if (in.flag()) {
    stamp.damage = Evidence{in.digest(), take_zeros(in), in.ranges()};
    if (stamp.damage->actual == stamp.digest) {
      stamp.damage->actual.reset();
    }
  }
  if (in.flag()) {
    stamp.unfinished = take_unfinished(in);
  }
  return stamp;
}

std::string encode(const ResumeCursor& cursor) {
  Encoder out(kCursorKind, kCursorVersion);
  out.text(cursor.resume_at);
  out.flag(cursor.large_blobs_first);
  return std::move(out).sealed();
}

ResumeCursor decode_cursor(std::string_view file) {
  Decoder in(file, kCursorKind, kCursorVersion);
  return {in.text(), in.flag()};
}

}  // namespace blobcheck::state
