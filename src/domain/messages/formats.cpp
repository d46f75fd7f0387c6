#include "domain/messages/formats.h"

#include "base/units.h"
#include "domain/messages/wording.h"

namespace blobcheck::about_formats {
namespace {

std::string words(Plain fact) {
  switch (fact) {
    case Plain::empty:
      return "the file is empty: its download or copy never began";
    case Plain::zero_header:
      return "there are zeros where its header should be: that part of the file was never written";
    case Plain::web_page:
      return "it is a web page, not a model: the download saved a sign-in, error or preview page";
    case Plain::blank_entries:
      return "its header runs into zeros: part of it was never written, or a count in it is wrong";
    case Plain::zero_alignment:
      return "its header is damaged: it sets general.alignment to 0";
    case Plain::no_end_record:
      return "it begins as a zip archive but lacks the record that ends one: its download, copy or "
             "save stopped early";
    case Plain::no_directory:
      return "the zip archive's list of contents is not where its end record says";
  }
  return {};
}

std::string words(const LfsPointer& fact) {
  return fmt::format(
      "it is a Git LFS pointer, not the model{}: the repository was cloned without Git LFS, or the "
      "pointer was downloaded in the file's place",
      fact.model_size ? " of " + format_size(*fact.model_size) : "");
}

std::string_view noun_for(Content content) {
  switch (content) {
    case Content::gguf:
      return "a GGUF file";
    case Content::safetensors:
      return "a safetensors file";
    case Content::zip:
      return "a zip archive";
    case Content::text:
    case Content::other:
      break;
  }
  return {};
}

std::string words(const WrongContent& fact) {
  const std::string_view promised = noun_for(fact.promised);
  if (fact.found == Content::text) {
    return fmt::format("it is text, not {}: the download may have saved an error message",
                       promised);
  }
  if (fact.found == Content::other) {
    return fmt::format("it does not begin as {} does: its start is damaged, or its name is wrong",
                       promised);
  }
  return fmt::format("it is not {}: it begins as {}, and is not a whole one", promised,
                     noun_for(fact.found));
}

std::string phrase_for(const Claim& claim) {
  switch (claim.what) {
    case Counted::header_bytes:
      return "a header of " + counted(claim.count, "byte");
    case Counted::tensors:
      return counted(claim.count, "tensor");
    case Counted::metadata_entries:
      return counted(claim.count, "metadata key");
    case Counted::array_elements:
      return "an array of " + counted(claim.count, "element");
    case Counted::string_bytes:
      return "a string of " + counted(claim.count, "byte");
    case Counted::name_bytes:
      return "a name of " + counted(claim.count, "byte");
    case Counted::dimensions:
      return "a tensor of " + counted(claim.count, "dimension");
  }
  return {};
}

std::string words(const EndsInHeader& fact) {
  return fmt::format("the file ends inside its header, after {}{}", counted(fact.size, "byte"),
                     fact.unmet ? ", with no room for " + phrase_for(*fact.unmet) : "");
}

std::string words(const ImpossibleClaim& fact) {
  return fmt::format("its header is damaged: it claims {}, which this file cannot have",
                     phrase_for(fact.claim));
}

std::string words(const BadValueType& fact) {
  return fmt::format("its header is damaged: at byte {} is a value of type {}, which GGUF lacks",
                     fact.offset, fact.type);
}

std::string words(const BadJson& fact) {
  return fmt::format(
      "its header is damaged, or not of the length that it claims: the JSON breaks off near byte "
      "{}",
      fact.offset);
}

std::string_view phrase_for(BadTensor::Why why) {
  switch (why) {
    case BadTensor::Why::incomplete:
      return "lacks a valid dtype, shape or data_offsets";
    case BadTensor::Why::impossible_extent:
      return "has a size or place that no file can have";
    case BadTensor::Why::shape_disagrees:
      return "has a length that its shape and dtype do not give";
  }
  return {};
}

std::string words(const BadTensor& fact) {
  return fmt::format("its header is damaged: the tensor \"{}\" {}", fact.name,
                     phrase_for(fact.why));
}

std::string words(const Overlap& fact) {
  return fmt::format("its header is damaged: the tensors \"{}\" and \"{}\" overlap", fact.first,
                     fact.second);
}

std::string words(const CutShort& fact) {
  if (!fact.declared) {
    return fmt::format("the file ends after {}, before its last tensor: it was cut short",
                       format_size(fact.size));
  }
  return fmt::format("the file is {} short of the {} that its header calls for: it was cut short",
                     format_size(*fact.declared - fact.size), format_size(*fact.declared));
}

std::string words(const ExtraBytes& fact) {
  return fmt::format(
      "the file is {} longer than the {} that its header calls for: a restarted download may have "
      "been appended to the first try",
      format_size(fact.size - fact.declared), format_size(fact.declared));
}

std::string words(const Topic& topic) {
  return std::visit([](const auto& fact) { return words(fact); }, topic);
}

}  // namespace
}  // namespace blobcheck::about_formats

std::optional<std::string> blobcheck::report::words_about_formats(const Message& message) {
  const auto* const topic = message.about<about_formats::Topic>();
  return topic != nullptr ? std::optional(about_formats::words(*topic)) : std::nullopt;
}
