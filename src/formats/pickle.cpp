// A pickle is a program for a stack machine. This follows the stack with stand-ins: it keeps
// integers, short strings, the names of globals and short tuples, and all else is "other". That is
// enough to see three things: a persistent id that declares a storage, a call of torch's
// _rebuild_tensor that gives it a shape, and a dictionary key that gives it a name.
#include "formats/pickle.h"

#include <algorithm>
#include <array>
#include <unordered_map>

#include "formats/readers.h"
#include "formats/tensors.h"

namespace blobcheck::formats {
namespace {

constexpr std::size_t kMostMarks = 10'000;  // Python's own recursion ends far sooner.
constexpr std::size_t kMostKeptValues = 1U << 20U;
constexpr std::size_t kMostKeptText = 8U << 20U;
constexpr std::size_t kLongestKeptTuple = 8;

struct ElementType {
  std::string_view storage;  // torch.FloatStorage
  std::uint64_t bytes;
  FloatType type = FloatType::none;
};

constexpr auto kElementTypes = std::to_array<ElementType>({
    {"FloatStorage", 4, FloatType::f32},
    {"HalfStorage", 2, FloatType::f16},
    {"BFloat16Storage", 2, FloatType::bf16},
    {"DoubleStorage", 8},
    {"LongStorage", 8},
    {"IntStorage", 4},
    {"ShortStorage", 2},
    {"CharStorage", 1},
    {"ByteStorage", 1},
    {"BoolStorage", 1},
    {"ComplexFloatStorage", 8},
    {"ComplexDoubleStorage", 16},
    {"QInt8Storage", 1},
    {"QUInt8Storage", 1},
    {"QInt32Storage", 4},
    {"UntypedStorage", 1},
});

// People pickle measurements, scores and uninitialized buffers too, in which NaN is no fault.
bool is_name_of_weights(std::string_view name) {
  constexpr std::array<std::string_view, 7> kStarts{
      "weight_", "bias_", "lora_", "gamma", "beta", "running_mean", "running_var"};
  const std::string_view last = name.substr(name.rfind('.') + 1);
  return last.ends_with("weight") || last.ends_with("bias") || last.ends_with("_embed") ||
         std::ranges::any_of(kStarts, [&](std::string_view one) { return last.starts_with(one); });
}

struct StackValue {
  enum class Kind : std::uint8_t { other, integer, text, global, tuple, storage, tensor };

  Kind kind = Kind::other;
  std::uint8_t length = 0;  // Of a tuple.
  // An integer itself, the index of a tuple's first item, or else that of a text: a global's name,
  // or a storage's key.
  std::uint64_t number = 0;
};

class PickleScanner {
 public:
  explicit PickleScanner(Cursor& cursor) : cursor_(cursor) {}

  Pickle scan() && {
    for (char opcode = next_opcode(); opcode != '.'; opcode = next_opcode()) {
      if (!push_constant(opcode) && !push_string(opcode) && !combine(opcode) &&
          !keep_books(opcode)) {
        fail(opcode == '\0' ? "zeros" : "an unknown opcode");
      }
      if (std::max({stack_.size(), items_.size(), memo_.size(), result_.texts.size()}) >
              kMostKeptValues ||
          text_bytes_ > kMostKeptText) {
        throw EarlyAnswer{unknown()};
      }
    }
    return std::move(result_);
  }

 private:
  using Kind = StackValue::Kind;
  using Values = std::span<const StackValue>;

  char next_opcode() {
    opcode_offset_ = cursor_.position();
    return take_bytes(cursor_, 1).front();
  }

  [[noreturn]] void fail(std::string_view what) const {
    throw EarlyAnswer{
        damaged_header(fmt::format("its pickle has {} at byte {}", what, opcode_offset_))};
  }

  std::uint64_t read_number(std::size_t width) {
    std::string bytes(take_bytes(cursor_, width));
    bytes.resize(8);
    return little_endian<8>(bytes);
  }

  std::string read_line() {
    std::string line;
    for (char letter = 0; (letter = take_bytes(cursor_, 1).front()) != '\n';) {
      if (line.size() < kMaxShownNameBytes) {
        line += letter;
      }
    }
    return line;
  }

  void skip_counted(std::uint64_t length) {
    const std::uint64_t end = capped_sum(cursor_.position(), length);
    if (end > cursor_.file().size) {
      throw EarlyAnswer{unmet({"a value of ", length, "byte"}, end, cursor_.file().size)};
    }
    cursor_.skip(length);
  }

  bool push(Kind kind = Kind::other, std::uint64_t number = 0) {
    stack_.push_back({.kind = kind, .number = number});
    return true;
  }

  bool push_text(Kind kind, std::string_view text) {
    text_bytes_ += text.size();
    result_.texts.emplace_back(text);
    return push(kind, result_.texts.size() - 1);
  }

  bool push_counted(std::size_t width, bool is_text) {
    const std::uint64_t length = read_number(width);
    if (is_text && length <= kMaxShownNameBytes) {
      return push_text(Kind::text, take_bytes(cursor_, length));
    }
    skip_counted(length);
    return push();
  }

  bool push_long(std::uint64_t width) {
    if (width <= 8) {
      return push(Kind::integer, read_number(width));
    }
    skip_counted(width);
    return push();
  }

  // The top `count` values, which stay valid until the next pop.
  Values pop(std::size_t count) {
    if (count > stack_.size() - (marks_.empty() ? 0 : marks_.back())) {
      fail("an opcode that lacks its operands");
    }
    popped_.assign(stack_.end() - static_cast<std::ptrdiff_t>(count), stack_.end());
    stack_.resize(stack_.size() - count);
    return popped_;
  }

  Values pop_to_mark() {
    if (marks_.empty()) {
      fail("an opcode that lacks its mark");
    }
    const Values values = pop(stack_.size() - marks_.back());
    marks_.pop_back();
    return values;
  }

  StackValue top() { return stack_.emplace_back(pop(1).front()); }

  // Each of these four gives false for an opcode that is not its own.

  bool push_constant(char opcode) {
    switch (opcode) {
      case 'K':  // BININT1
        return push(Kind::integer, read_number(1));
      case 'M':  // BININT2
        return push(Kind::integer, read_number(2));
      case 'J':  // BININT
        return push(Kind::integer, read_number(4));
      case '\x8a':  // LONG1
        return push_long(read_number(1));
      case '\x8b':  // LONG4
        return push_long(read_number(4));
      case 'G':  // BINFLOAT
        return push(Kind::other, read_number(8));
      case '\x82':  // EXT1
        return push(Kind::other, read_number(1));
      case '\x83':  // EXT2
        return push(Kind::other, read_number(2));
      case '\x84':  // EXT4
        return push(Kind::other, read_number(4));
      case ')':  // EMPTY_TUPLE
        return push(Kind::tuple);
      default:
        // None, the booleans, the empty list, dictionary and set, and NEXT_BUFFER.
        return std::string_view("N\x88\x89]}\x8f\x97").find(opcode) != std::string_view::npos &&
               push();
    }
  }

  bool push_string(char opcode) {
    switch (opcode) {
      case '\x8c':  // SHORT_BINUNICODE
      case 'U':     // SHORT_BINSTRING, which is Python 2's str
      case 'C':     // SHORT_BINBYTES
        return push_counted(1, opcode != 'C');
      case 'X':  // BINUNICODE
      case 'T':  // BINSTRING
      case 'B':  // BINBYTES
        return push_counted(4, opcode != 'B');
      case '\x8d':  // BINUNICODE8
      case '\x8e':  // BINBYTES8
      case '\x96':  // BYTEARRAY8
        return push_counted(8, false);
      case 'c':  // GLOBAL: a module, and a name in it
        read_line();
        return push_text(Kind::global, read_line());
      case 'i':  // INST
        read_line();
        read_line();
        pop_to_mark();
        return push();
      default:
        // Protocol 0 writes numbers, strings, persistent ids and GET as lines.
        if (std::string_view("ILFSVPg").find(opcode) == std::string_view::npos) {
          return false;
        }
        read_line();
        return push();
    }
  }

  bool combine(char opcode) {
    switch (opcode) {
      case 't':  // TUPLE
        return push_tuple(pop_to_mark());
      case '\x85':  // TUPLE1
      case '\x86':  // TUPLE2
      case '\x87':  // TUPLE3
        return push_tuple(pop(static_cast<unsigned char>(opcode) - 0x84U));
      case 'l':     // LIST
      case 'd':     // DICT
      case 'o':     // OBJ
      case '\x91':  // FROZENSET
        pop_to_mark();
        return push();
      case 'e':     // APPENDS
      case '\x90':  // ADDITEMS
      case '1':     // POP_MARK
        pop_to_mark();
        return true;
      case 'a':  // APPEND
      case 'b':  // BUILD
        pop(1);
        return true;
      case 's':  // SETITEM
        return name_tensors(pop(2));
      case 'u':  // SETITEMS
        return name_tensors(pop_to_mark());
      case 'Q':  // BINPERSID
        return push_storage(items_of(pop(1).front()));
      case 'R':  // REDUCE
        return push_call(pop(2));
      case '\x81':  // NEWOBJ
      case '\x92':  // NEWOBJ_EX
        pop(opcode == '\x81' ? 2 : 3);
        return push();
      case '\x93':  // STACK_GLOBAL
        return push_text(Kind::global, std::string(text_of(pop(2).back(), Kind::text)));
      default:
        return false;
    }
  }

  bool keep_books(char opcode) {
    switch (opcode) {
      case '(':  // MARK
        if (marks_.size() == kMostMarks) {
          throw EarlyAnswer{nested_too_deeply(kMostMarks)};
        }
        marks_.push_back(stack_.size());
        return true;
      case '0':  // POP, which may take a mark
        !marks_.empty() && marks_.back() == stack_.size() ? pop_to_mark() : pop(1);
        return true;
      case '2':  // DUP
        stack_.push_back(top());
        return true;
      case 'q':  // BINPUT
      case 'r':  // LONG_BINPUT
        return memoize(read_number(opcode == 'q' ? 1 : 4));
      case '\x94':  // MEMOIZE
        return memoize(next_memo_++);
      case 'h':  // BINGET
      case 'j':  // LONG_BINGET
        stack_.push_back(memo_[read_number(opcode == 'h' ? 1 : 4)]);
        return true;
      case 'p':  // PUT
        read_line();
        return true;
      case '\x80':  // PROTO
        if (constexpr std::uint64_t kLastProtocol = 5; read_number(1) > kLastProtocol) {
          throw EarlyAnswer{unknown()};
        }
        return true;
      case '\x95':  // FRAME
        read_number(8);
        return true;
      default:
        return opcode == '\x98';  // READONLY_BUFFER
    }
  }

  bool memoize(std::uint64_t index) {
    if (const StackValue value = top(); value.kind != Kind::other) {
      memo_[index] = value;
    }
    return true;
  }

  bool push_tuple(Values values) {
    if (values.size() > kLongestKeptTuple) {
      return push();
    }
    stack_.push_back({Kind::tuple, static_cast<std::uint8_t>(values.size()), items_.size()});
    items_.insert(items_.end(), values.begin(), values.end());
    return true;
  }

  [[nodiscard]] Values items_of(StackValue value) const {
    return value.kind == Kind::tuple ? Values(items_).subspan(value.number, value.length)
                                     : Values();
  }

  [[nodiscard]] std::string_view text_of(StackValue value, Kind kind) const {
    return value.kind == kind ? std::string_view(result_.texts[value.number]) : "";
  }

  // ("storage", torch.FloatStorage, key, device, elements)
  bool push_storage(Values id) {
    if (id.size() < 5 || text_of(id[0], Kind::text) != "storage" || id[2].kind != Kind::text ||
        id[4].kind != Kind::integer) {
      return push();
    }
    PickledStorage storage{.elements = id[4].number};
    for (const ElementType& known : kElementTypes) {
      if (known.storage == text_of(id[1], Kind::global)) {
        storage.element_bytes = known.bytes;
        storage.type = known.type;
      }
    }
    result_.storages.try_emplace(result_.texts[id[2].number], std::move(storage));
    return push(Kind::storage, id[2].number);
  }

  // Nothing unless the tensor is laid out row by row, with `elements` in all.
  [[nodiscard]] static std::optional<std::vector<std::uint64_t>> shape_of(Values sizes,
                                                                          Values strides,
                                                                          std::uint64_t elements) {
    std::vector<std::uint64_t> shape(sizes.size());
    std::uint64_t inner = 1;
    for (std::size_t i = sizes.size(); i-- > 0;) {
      if (sizes[i].kind != Kind::integer || strides.size() != sizes.size() ||
          (sizes[i].number > 1 && strides[i].number != inner)) {
        return std::nullopt;
      }
      shape[i] = sizes[i].number;
      inner = capped_product(inner, shape[i]);
    }
    return inner == elements ? std::optional(shape) : std::nullopt;
  }

  // _rebuild_tensor_v2(storage, offset, sizes, strides, ...), whose v3 has a dtype in seventh
  // place.
  bool push_call(Values call) {
    const std::string_view function = text_of(call[0], Kind::global);
    const Values arguments = items_of(call[1]);
    if (function.starts_with("_rebuild_parameter") && !arguments.empty()) {
      stack_.push_back(arguments[0]);
      return true;
    }
    if (!function.starts_with("_rebuild_tensor") || arguments.size() < 4 ||
        arguments[0].kind != Kind::storage || arguments[2].kind != Kind::tuple) {
      return push();
    }
    PickledStorage& storage = result_.storages.at(result_.texts[arguments[0].number]);
    auto shape = shape_of(items_of(arguments[2]), items_of(arguments[3]), storage.elements);
    if (!shape) {
      return push();
    }
    storage.shape = std::move(shape);
    const std::string_view dtype = arguments.size() > 6 ? text_of(arguments[6], Kind::global) : "";
    if (storage.element_bytes == 1 && (dtype == "float8_e4m3fn" || dtype == "float8_e5m2")) {
      storage.type = dtype == "float8_e5m2" ? FloatType::f8_e5m2 : FloatType::f8_e4m3;
    }
    return push(Kind::tensor, arguments[0].number);
  }

  bool name_tensors(Values pairs) {
    for (std::size_t i = 1; i < pairs.size(); i += 2) {
      if (pairs[i].kind == Kind::tensor) {
        std::string& name = result_.storages.at(result_.texts[pairs[i].number]).name;
        if (name.empty()) {
          name = text_of(pairs[i - 1], Kind::text);
          text_bytes_ += name.size();
        }
      }
    }
    return true;
  }

  Cursor& cursor_;
  Pickle result_;
  std::vector<StackValue> stack_;
  std::vector<StackValue> popped_;
  std::vector<StackValue> items_;  // Of all tuples.
  std::vector<std::size_t> marks_;
  std::unordered_map<std::uint64_t, StackValue> memo_;
  std::uint64_t next_memo_ = 0;
  std::uint64_t opcode_offset_ = 0;
  std::size_t text_bytes_ = 0;
};

}  // namespace

Tensor PickledStorage::tensor_at(ByteRange range) const {
  if (!shape) {
    return {.begin = range.offset, .end = capped_sum(range.offset, range.length)};
  }
  return tensor_of(range, *shape, is_name_of_weights(name) ? type : FloatType::none);
}

Pickle scan_pickle(Cursor& cursor) {
  return PickleScanner(cursor).scan();
}

}  // namespace blobcheck::formats
