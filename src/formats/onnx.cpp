// An ONNX file is one protocol buffer, the ModelProto of onnx.proto. Each field has its number and
// its length, so the walk enters only the messages that can hold tensors, and skips the weights.
#include <array>

#include "base/units.h"
#include "formats/readers.h"
#include "formats/tensors.h"

namespace blobcheck::formats {
namespace {

constexpr std::size_t kMostMessageDepth = 100;  // As in protobuf's own parser.

enum class Message : std::uint8_t { model, function, graph, node, attribute, weights, constant };

struct Child {
  Message parent;
  std::uint64_t field;
  Message message;
};

constexpr std::uint64_t kGraphField = 7;
constexpr std::uint64_t kOperatorSetField = 8;
constexpr auto kChildren = std::to_array<Child>({
    {Message::model, kGraphField, Message::graph},
    {Message::model, 25, Message::function},
    {Message::function, 7, Message::node},
    {Message::graph, 1, Message::node},
    {Message::graph, 5, Message::weights},
    {Message::node, 5, Message::attribute},
    {Message::attribute, 5, Message::constant},
    {Message::attribute, 6, Message::graph},
    {Message::attribute, 10, Message::constant},
    {Message::attribute, 11, Message::graph},
});

FloatType onnx_float_type(std::uint64_t data_type) {
  switch (data_type) {
    case 1:
      return FloatType::f32;
    case 10:
      return FloatType::f16;
    case 16:
      return FloatType::bf16;
    case 17:
      return FloatType::f8_e4m3;
    case 19:
      return FloatType::f8_e5m2;
    default:
      return FloatType::none;
  }
}

struct ProtoField {
  std::uint64_t number = 0;
  std::uint64_t value = 0;  // Of an integer.
  ByteRange bytes;          // Of a string or a message.
  bool has_bytes = false;
};

struct TensorProto {
  std::string name;
  std::vector<std::uint64_t> shape;
  std::uint64_t data_type = 0;
  ByteRange data;
  bool is_external = false;
  std::string location;
  ByteRange external_data;
};

class OnnxReader {
 public:
  OnnxReader(const Bytes& file, TensorLayout& layout)
      : cursor_(file, Cursor::Reach::anywhere), size_(file.size), layout_(layout) {}

  std::map<std::string, TensorLayout> external;

  Structure read() {
    std::uint64_t version = 0;
    bool has_graph = false;
    bool has_operator_set = false;
    for_each_field(size_, [&](const ProtoField& field) {
      version = field.number == 1 ? field.value : version;
      has_graph |= field.number == kGraphField;
      has_operator_set |= field.number == kOperatorSetField;
      enter(Message::model, field, 0);
    });
    // Writers put the operator sets after the graph, and they are required from version 3 on.
    if (!has_graph || (!has_operator_set && version >= 3)) {
      return truncated(fmt::format("the file is truncated: it ends after {}, before its {}",
                                   format_size(size_), has_graph ? "operator sets" : "graph"));
    }
    return intact(size_);
  }

 private:
  [[noreturn]] static void fail(std::uint64_t offset, std::string_view problem) {
    throw EarlyAnswer{
        malformed(fmt::format("it is corrupt: the field at offset {} {}", offset, problem))};
  }

  std::uint64_t read_varint() {
    const std::uint64_t start = cursor_.position();
    std::uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
      const auto byte = static_cast<unsigned char>(take_bytes(cursor_, 1).front());
      value |= std::uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) {
        return value;
      }
    }
    fail(start, "has a number that never ends");
  }

  ProtoField read_field() {
    const std::uint64_t start = cursor_.position();
    const std::uint64_t tag = read_varint();
    const std::uint64_t wire_type = tag & 7U;
    ProtoField field{.number = tag >> 3U, .has_bytes = wire_type == 2};
    if (field.number == 0 || (wire_type > 2 && wire_type != 5)) {
      fail(start, tag == 0 ? "is zeros" : "is not valid in a protocol buffer");
    }
    if (wire_type == 0) {
      field.value = read_varint();
    } else if (field.has_bytes) {
      field.bytes.length = read_varint();
    } else {
      field.bytes.length = wire_type == 1 ? 8 : 4;
    }
    field.bytes.offset = cursor_.position();
    return field;
  }

  // `visit` may move the cursor.
  template <typename Visit>
  void for_each_field(std::uint64_t end, const Visit& visit) {
    const bool is_outermost = cursor_.position() == 0;
    while (cursor_.position() < end) {
      const std::uint64_t start = cursor_.position();
      const ProtoField field = read_field();
      if (const std::uint64_t field_end = capped_sum(field.bytes.offset, field.bytes.length);
          field_end > end) {
        // No protocol buffer is longer.
        if (is_outermost && field_end <= 2 * kGiB) {
          throw EarlyAnswer{truncated(fmt::format("the file is truncated: it lacks at least {}",
                                                  format_size(field_end - end)))};
        }
        fail(start, fmt::format("claims {}, which is more than there is room for",
                                counted(field.bytes.length, "byte")));
      }
      visit(field);
      cursor_.move_to(field.bytes.end());
    }
  }

  void enter(Message parent, const ProtoField& field, std::size_t depth) {
    for (const Child& child : kChildren) {
      if (child.parent != parent || child.field != field.number || !field.has_bytes) {
        continue;
      }
      if (depth == kMostMessageDepth) {
        throw EarlyAnswer{nested_too_deeply(kMostMessageDepth)};
      }
      if (child.message == Message::weights || child.message == Message::constant) {
        add(read_tensor(field.bytes.end()), child.message == Message::weights);
      } else {
        for_each_field(field.bytes.end(),
                       [&](const ProtoField& inner) { enter(child.message, inner, depth + 1); });
      }
    }
  }

  std::string text_of(const ProtoField& field) {
    constexpr std::uint64_t kLongestPath = 4096;
    return std::string(take_bytes(cursor_, std::min(field.bytes.length, kLongestPath)));
  }

  void read_shape(const ProtoField& field, std::vector<std::uint64_t>& shape) {
    constexpr std::size_t kMostDimensions = 16;
    if (!field.has_bytes && shape.size() < kMostDimensions) {
      shape.push_back(field.value);
    }
    while (cursor_.position() < field.bytes.end() && shape.size() < kMostDimensions) {
      shape.push_back(read_varint());
    }
  }

  void read_external_entry(std::uint64_t end, TensorProto& tensor) {
    std::array<std::string, 2> pair;
    for_each_field(end, [&](const ProtoField& field) {
      if (field.number <= pair.size()) {
        pair.at(field.number - 1) = text_of(field);
      }
    });
    const auto& [key, value] = pair;
    const std::uint64_t number = std::min(parse_count(value).value_or(0), kEndless / 4);
    if (key == "location") {
      tensor.location = value;
    } else if (key == "offset") {
      tensor.external_data.offset = number;
    } else if (key == "length") {
      tensor.external_data.length = number;
    }
  }

  TensorProto read_tensor(std::uint64_t end) {
    TensorProto tensor;
    for_each_field(end, [&](const ProtoField& field) {
      if (field.number == 1) {
        read_shape(field, tensor.shape);
      } else if (field.number == 2) {
        tensor.data_type = field.value;
      } else if (field.number == 8) {
        tensor.name = text_of(field);
      } else if (field.has_bytes && (field.number == 4 || field.number == 9)) {
        tensor.data = field.bytes;  // float_data or raw_data
      } else if (field.has_bytes && field.number == 13) {
        read_external_entry(field.bytes.end(), tensor);
      } else if (field.number == 14) {
        tensor.is_external = field.value == 1;
      }
    });
    return tensor;
  }

  void add(const TensorProto& proto, bool is_initializer) {
    constexpr std::size_t kMostExternalTensors = 1U << 16U;
    std::uint64_t elements = 1;
    for (const std::uint64_t size : proto.shape) {
      elements = capped_product(elements, size);
    }
    // A graph may compute with NaN, from a constant or a single number.
    const FloatType type =
        is_initializer && elements > 1 ? onnx_float_type(proto.data_type) : FloatType::none;
    if (!proto.is_external) {
      add_tensor(layout_, tensor_of(proto.data, proto.shape, type), proto.name);
    } else if (!proto.location.empty() && ++external_tensors_ <= kMostExternalTensors) {
      // The length is optional, and the tensor then has at least a byte for every two elements.
      const ByteRange data = proto.external_data;
      add_tensor(external[proto.location],
                 data.length > 0 ? tensor_of(data, proto.shape, type)
                                 : Tensor{.begin = data.offset, .end = data.offset + elements / 2},
                 proto.name);
    }
  }

  Cursor cursor_;
  std::uint64_t size_;
  TensorLayout& layout_;
  std::size_t external_tensors_ = 0;
};

}  // namespace

// The tags of the first eight fields of a ModelProto, in any order.
bool may_begin_as_onnx(std::string_view head) {
  return head.find_first_of("\x08\x12\x1a\x22\x28\x32\x3a\x42") == 0;
}

Structure examine_onnx(const Bytes& file, TensorLayout& layout) {
  return OnnxReader(file, layout).read();
}

std::map<std::string, TensorLayout> onnx_external_data(const Bytes& file) {
  TensorLayout own;
  OnnxReader reader(file, own);
  try {
    if (reader.read().shape != Structure::Shape::intact) {
      return {};
    }
  } catch (const EarlyAnswer&) {
    return {};
  }
  for (auto& [location, layout] : reader.external) {
    finish_layout(layout);
  }
  return std::move(reader.external);
}

}  // namespace blobcheck::formats
